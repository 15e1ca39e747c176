/* A stand-in for libcuda.so.1 with one GPU, whose memory is the host's and which runs no kernel.
   The functions named mock_* let a test look inside. */

#include <stdlib.h>
#include <string.h>

static _Thread_local int pushed_contexts;
static int launch_result;
static const char *launched_ptx;

int mock_pushed_contexts(void) { return pushed_contexts; }
void mock_set_launch_result(int code) { launch_result = code; }
const char *mock_launched_ptx(void) { return launched_ptx; }

static int from_environment(const char *name, int otherwise) {
    return getenv(name) ? atoi(getenv(name)) : otherwise;
}

int cuInit(unsigned flags) { return from_environment("MOCK_INIT_RESULT", 0); }
int cuDriverGetVersion(int *version) { *version = from_environment("MOCK_VERSION", 13000); return 0; }
int cuGetErrorString(int code, const char **text) {
    *text = code == 46 ? "the device is busy" : "some other error";
    return 0;
}

int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int len, int device) { strncpy(name, "mock", len); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 1 << 30; return 0; }
/* Compute capability 8.8, 8 multiprocessors, and no memory pools. */
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = 8; return 0; }

int cuDevicePrimaryCtxRetain(void **context, int device) { *context = &launch_result; return 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { return 0; }
int cuCtxGetDevice(int *device) { *device = 0; return 0; }
int cuCtxPushCurrent_v2(void *context) { pushed_contexts++; return 0; }
int cuCtxPopCurrent_v2(void **context) { pushed_contexts--; return 0; }

int cuStreamCreate(void **stream, unsigned flags) { *stream = &launch_result; return 0; }
int cuStreamDestroy_v2(void *stream) { return 0; }
int cuStreamSynchronize(void *stream) { return 0; }

int cuMemAlloc_v2(void **start, size_t bytes) { return (*start = malloc(bytes)) ? 0 : 2; }
int cuMemFree_v2(void *start) { free(start); return 0; }
int cuMemAllocHost_v2(void **start, size_t bytes) { return cuMemAlloc_v2(start, bytes); }
int cuMemFreeHost(void *start) { return cuMemFree_v2(start); }
int cuMemsetD8Async(void *start, unsigned char byte, size_t bytes, void *stream) {
    memset(start, byte, bytes);
    return 0;
}
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t bytes, void *stream) {
    memcpy(to, from, bytes);
    return 0;
}
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t bytes, void *stream) {
    memcpy(to, from, bytes);
    return 0;
}

/* The handle of a module, and of its function, is a copy of its PTX. */
int cuModuleLoadDataEx(char **module, const char *ptx, unsigned count, void *options, void *values) {
    *module = strdup(ptx);
    return 0;
}
int cuModuleGetFunction(char **function, char *module, const char *name) { *function = module; return 0; }
int cuModuleUnload(char *module) { free(module); return 0; }

int cuLaunchKernel(char *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void *stream, void **arguments, void **extra) {
    launched_ptx = function;
    /* The last arguments are passed on the stack, where a wrong signature would misplace them. */
    int is_whole = block_z == 1 && stream == &launch_result && arguments && !extra;
    return is_whole ? launch_result : 1;
}
