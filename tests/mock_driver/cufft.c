/* A stand-in for cuFFT whose plans do nothing. It fails to plan with the code MOCK_PLAN_RESULT. */

#include <stdlib.h>

int cufftCreate(int *plan) { *plan = 1; return 0; }
int cufftDestroy(int plan) { return 0; }
int cufftSetAutoAllocation(int plan, int automatic) { return 0; }
int cufftSetStream(int plan, void *stream) { return 0; }
int cufftSetWorkArea(int plan, void *area) { return 0; }
int cufftExecR2C(int plan, void *from, void *to) { return 0; }
int cufftExecC2R(int plan, void *from, void *to) { return 0; }
int cufftExecD2Z(int plan, void *from, void *to) { return 0; }
int cufftExecZ2D(int plan, void *from, void *to) { return 0; }
int cufftExecC2C(int plan, void *from, void *to, int sign) { return 0; }
int cufftExecZ2Z(int plan, void *from, void *to, int sign) { return 0; }

int cufftMakePlanMany64(int plan, int rank, void *sizes, void *from_embedding, long long from_stride,
                        long long from_distance, void *to_embedding, long long to_stride,
                        long long to_distance, int kind, long long batch, size_t *work_bytes) {
    *work_bytes = 256;
    return getenv("MOCK_PLAN_RESULT") ? atoi(getenv("MOCK_PLAN_RESULT")) : 0;
}
