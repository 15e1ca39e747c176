// The card's ceilings, and CUDA C++ baselines on the workloads of docs/benchmarks.md.
//   nvcc -O3 -std=c++17 -arch=native yardstick.cu -o yardstick && ./yardstick [WORKLOAD...]
// "plain" is how people write the kernel by hand; "tuned" is the same idea after a first round of tuning.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cub/cub.cuh>
#include <string>
#include <vector>

#define CHECK(call) do { cudaError_t e = (call); if (e) { printf("%s: %s\n", #call, cudaGetErrorString(e)); exit(1); } } while (0)
#define THREAD (blockIdx.x * (size_t)blockDim.x + threadIdx.x)

template <class T> T* device_array(size_t n) { T* p; CHECK(cudaMalloc(&p, n * sizeof(T))); return p; }

template <class F> float median_ms(int runs, F work) {
    cudaEvent_t a, b; cudaEventCreate(&a); cudaEventCreate(&b);
    std::vector<float> ms(runs);
    work();
    for (float& t : ms) {
        cudaEventRecord(a); work(); cudaEventRecord(b);
        CHECK(cudaEventSynchronize(b)); CHECK(cudaGetLastError());
        cudaEventElapsedTime(&t, a, b);
    }
    std::sort(ms.begin(), ms.end());
    return ms[runs / 2];
}

template <class T> double total(const T* values, size_t n) {
    std::vector<T> host(n); double sum = 0;
    CHECK(cudaMemcpy(host.data(), values, n * sizeof(T), cudaMemcpyDeviceToHost));
    for (T v : host) sum += v;
    return sum;
}

// The k-th output of SplitMix64 from seed 0, as a float in [0, 1).
__device__ float uniform(uint64_t k) {
    uint64_t z = (k + 1) * 0x9E3779B97F4A7C15ull;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ull;
    z = (z ^ z >> 27) * 0x94D049BB133111EBull;
    return ((z ^ z >> 31) >> 40) * 0x1p-24f;
}

// ---- ceilings
__global__ void fma_chain(float* out, float a, float b) {
    float x[8];
    for (int k = 0; k < 8; k++) x[k] = threadIdx.x + k;
#pragma unroll 128
    for (int i = 0; i < 16384; i++) for (int k = 0; k < 8; k++) x[k] = fmaf(x[k], a, 0.25f);
    for (int k = 0; k < 8; k++) b += x[k];
    out[THREAD] = b;
}

void ceilings() {
    size_t bytes = 1ull << 31, threads = 1 << 22;
    char *a = device_array<char>(bytes), *b = device_array<char>(bytes);
    printf("ceiling copy: %.2f TB/s\n", 2e-9 * bytes / median_ms(9, [&] { cudaMemcpy(b, a, bytes, cudaMemcpyDeviceToDevice); }));
    printf("ceiling f32: %.1f T fma/s\n", 1e-9 * threads * 16384 * 8 / median_ms(5, [&] { fma_chain<<<threads / 256, 256>>>((float*)a, 0.999f, 0); }));
    cudaFree(a); cudaFree(b);
}

// ---- gravity
__global__ void make_bodies(float4* p, int n) { size_t i = THREAD; p[i] = {uniform(4 * i), uniform(4 * i + 1), uniform(4 * i + 2), (0.5f + uniform(4 * i + 3)) / n}; }

template <int BLOCK, int OWN, bool FAST> __global__ void __launch_bounds__(BLOCK) direct_sum(const float4* p, float4* out, int n) {
    __shared__ float4 tile[BLOCK];
    int first = blockIdx.x * BLOCK * OWN + threadIdx.x;
    float4 own[OWN], a[OWN] = {};
    for (int k = 0; k < OWN; k++) own[k] = p[first + k * BLOCK];
    for (int start = blockIdx.y * BLOCK; start < n; start += gridDim.y * BLOCK) {
        tile[threadIdx.x] = p[start + threadIdx.x];
        __syncthreads();
#pragma unroll 32
        for (int j = 0; j < BLOCK; j++) for (int k = 0; k < OWN; k++) {
            float4 q = tile[j];
            float x = q.x - own[k].x, y = q.y - own[k].y, z = q.z - own[k].z;
            float r2 = fmaf(x, x, fmaf(y, y, fmaf(z, z, 1e-5f))), s;
            if (FAST) { asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(s) : "f"(r2)); s = (q.w * s) * (s * s); }
            else s = q.w * (1 / sqrtf(r2 * r2 * r2));
            a[k].x += x * s; a[k].y += y * s; a[k].z += z * s;
        }
        __syncthreads();
    }
    for (int k = 0; k < OWN; k++) {
        float4* to = out + first + k * BLOCK;
        atomicAdd(&to->x, a[k].x); atomicAdd(&to->y, a[k].y); atomicAdd(&to->z, a[k].z);
    }
}

void gravity() {
    for (int n : {10240, 102400, 1 << 20}) {
        float4 *p = device_array<float4>(n), *a = device_array<float4>(n);
        make_bodies<<<n / 256, 256>>>(p, n);
        float plain = median_ms(3, [&] { cudaMemsetAsync(a, 0, 16 * n); direct_sum<1024, 1, false><<<n / 1024, 1024>>>(p, a, n); });
        double plain_first = total((float*)a, 1);
        float tuned = plain;
        for (int splits : {20, 40, 80})  // blocks that share one group of targets
            tuned = std::min(tuned, median_ms(3, [&] { cudaMemsetAsync(a, 0, 16 * n); direct_sum<128, 4, true><<<dim3(n / 512, splits), 128>>>(p, a, n); }));
        printf("gravity n=%d: plain %.3f ms, tuned %.3f ms (%.3e interactions/s), first component %.5f and %.5f\n",
               n, plain, tuned, 1e3 * n * n / tuned, plain_first, total((float*)a, 1));
        cudaFree(p); cudaFree(a);
    }
}

// ---- deposit
constexpr int MESH = 512;
enum Layout { RANDOM, LATTICE, CLUMPED };

__device__ float3 plummer_point(size_t i) {  // scale radius 1, cut at r = 10
    float u = cbrtf((uniform(3 * i) + 0x1p-25f) * 0.985185f), r = u * rsqrtf(1 - u * u);
    float c = 2 * uniform(3 * i + 1) - 1, s = sqrtf(1 - c * c), turn = 2 * uniform(3 * i + 2);
    return {r * s * cospif(turn), r * s * sinpif(turn), r * c};
}

__global__ void make_points(float3* p, Layout layout) {
    size_t i = THREAD;
    float3 u = {uniform(3 * i), uniform(3 * i + 1), uniform(3 * i + 2)};
    if (layout == LATTICE) u = {(i / MESH / MESH + 4 * u.x) / MESH, (i / MESH % MESH + 4 * u.y) / MESH, (i % MESH + 4 * u.z) / MESH};
    if (layout == CLUMPED) { float3 q = plummer_point(i); u = {0.5f + q.x / 100, 0.5f + q.y / 100, 0.5f + q.z / 100}; }
    p[i] = {u.x - floorf(u.x), u.y - floorf(u.y), u.z - floorf(u.z)};
}

__device__ int node(int x, int y, int z) { return ((x & MESH - 1) * MESH + (y & MESH - 1)) * MESH + (z & MESH - 1); }

__global__ void cell_keys(const float3* p, uint32_t* key) { float3 q = p[THREAD]; key[THREAD] = node(q.x * MESH, q.y * MESH, q.z * MESH); }

__global__ void cic_scatter(const float3* p, float* mesh) {
    float3 q = p[THREAD];
    float x = q.x * MESH, y = q.y * MESH, z = q.z * MESH;
    int i = x, j = y, k = z;
    x -= i; y -= j; z -= k;
    for (int a = 0; a < 2; a++) for (int b = 0; b < 2; b++) for (int c = 0; c < 2; c++)
        atomicAdd(mesh + node(i + a, j + b, k + c), (a ? x : 1 - x) * (b ? y : 1 - y) * (c ? z : 1 - z));
}

void deposit() {
    int n = MESH * MESH * MESH;
    float3 *p = device_array<float3>(n), *sorted = device_array<float3>(n);
    uint32_t *key = device_array<uint32_t>(n), *sorted_key = device_array<uint32_t>(n);
    float* mesh = device_array<float>(n);
    size_t bytes = 0;
    cub::DeviceRadixSort::SortPairs(nullptr, bytes, key, sorted_key, p, sorted, n, 11, 27);
    char* scratch = device_array<char>(bytes);
    const char* names[] = {"random", "lattice", "clumped"};
    for (Layout layout : {RANDOM, LATTICE, CLUMPED}) {
        make_points<<<n / 256, 256>>>(p, layout);
        auto scatter = [&](float3* from) { cudaMemsetAsync(mesh, 0, 4ull * n); cic_scatter<<<n / 256, 256>>>(from, mesh); };
        float plain = median_ms(5, [&] { scatter(p); });
        float tuned = median_ms(5, [&] {
            cell_keys<<<n / 256, 256>>>(p, key);
            cub::DeviceRadixSort::SortPairs(scratch, bytes, key, sorted_key, p, sorted, n, 11, 27);
            scatter(sorted);
        });
        printf("deposit %s: plain %.2f ms, sorted first %.2f ms, mass kept %.7f\n", names[layout], plain, tuned, total(mesh, n) / n);
    }
    for (void* a : {(void*)p, (void*)sorted, (void*)key, (void*)sorted_key, (void*)mesh, (void*)scratch}) cudaFree(a);
}

// ---- projection
constexpr int PIXELS = 2048;

__global__ void make_gas(float4* p, int n) {  // w: the support radius that holds 48 neighbours
    float3 q = plummer_point(THREAD);
    p[THREAD] = {q.x, q.y, q.z, cbrtf(48.f / n) * powf(1 + q.x * q.x + q.y * q.y + q.z * q.z, 5.f / 6)};
}

// LANES threads share one particle's footprint. The 2-D cubic spline is sampled at pixel centres.
template <int LANES> __global__ void splat(const float4* p, float* image, float mass) {
    float4 q = p[THREAD / LANES];
    float scale = PIXELS / 10.f, x = q.x * scale + PIXELS / 2 - 0.5f, y = q.y * scale + PIXELS / 2 - 0.5f, h = q.w * scale;
    int x0 = max(0, (int)ceilf(x - h)), x1 = min(PIXELS - 1, (int)floorf(x + h));
    int y0 = max(0, (int)ceilf(y - h)), y1 = min(PIXELS - 1, (int)floorf(y + h));
    float inverse = 1 / h, weight = mass * 1.8189136f * inverse * inverse;
    constexpr int WIDE = LANES > 1 ? 8 : 1, HIGH = LANES / WIDE;
    int lane = threadIdx.x % LANES;
    for (int j = y0 + lane / WIDE; j <= y1; j += HIGH) for (int i = x0 + lane % WIDE; i <= x1; i += WIDE) {
        float u = sqrtf((i - x) * (i - x) + (j - y) * (j - y)) * inverse, v = 1 - u;
        if (u < 1) atomicAdd(image + j * PIXELS + i, weight * (u < 0.5f ? 1 - 6 * u * u * v : 2 * v * v * v));
    }
}

void projection() {
    int n = 1 << 24;
    float4* p = device_array<float4>(n);
    float* image = device_array<float>(PIXELS * PIXELS);
    make_gas<<<n / 256, 256>>>(p, n);
    float plain = median_ms(3, [&] { cudaMemsetAsync(image, 0, 4 * PIXELS * PIXELS); splat<1><<<n / 64, 64>>>(p, image, 1.f / n); });
    float tuned = median_ms(3, [&] { cudaMemsetAsync(image, 0, 4 * PIXELS * PIXELS); splat<32><<<n / 4, 128>>>(p, image, 1.f / n); });
    printf("projection: plain %.1f ms, tuned %.1f ms, mass in view %.5f\n", plain, tuned, total(image, PIXELS * PIXELS));
    cudaFree(p); cudaFree(image);
}

// ---- Lennard-Jones: sort by cell, full Verlet list, rebuilt once any atom has moved half the skin
#ifndef UNITS
#define UNITS 64  // fcc cells a side; -DUNITS=20 gives 32000 atoms
#endif
constexpr int ATOMS = 4 * UNITS * UNITS * UNITS, MOST_NEIGHBOURS = 192;
constexpr float SPACING = 1.6795962f, BOX = UNITS * SPACING, CUTOFF = 2.5f, DT = 0.005f;

__device__ float nearest(float d) { return d - BOX * rintf(d * (1 / BOX)); }
__device__ float3 apart(float4 a, float4 b) { return {nearest(a.x - b.x), nearest(a.y - b.y), nearest(a.z - b.z)}; }
__device__ float square(float3 d) { return d.x * d.x + d.y * d.y + d.z * d.z; }
__device__ int cell_of(float x, int cells) { return min(cells - 1, (int)((x / BOX - floorf(x / BOX)) * cells)); }

__global__ void make_crystal(float4* x, float4* v) {
    int i = THREAD, c = i / 4, b = i % 4;
    x[i] = {SPACING * (c / UNITS / UNITS + 0.5f * (b == 1 || b == 2)), SPACING * (c / UNITS % UNITS + 0.5f * (b == 1 || b == 3)), SPACING * (c % UNITS + 0.5f * (b > 1))};
    float s = sqrtf(12 * 1.44f);
    v[i] = {s * (uniform(3 * i) - 0.5f), s * (uniform(3 * i + 1) - 0.5f), s * (uniform(3 * i + 2) - 0.5f)};
}

__global__ void count_cells(const float4* x, int* count, int2* place, int cells) {
    float4 p = x[THREAD];
    int c = (cell_of(p.x, cells) * cells + cell_of(p.y, cells)) * cells + cell_of(p.z, cells);
    place[THREAD] = {c, atomicAdd(count + c, 1)};
}

__global__ void reorder(const float4* x, const float4* v, float4* listed_x, float4* new_v, const int* start, const int2* place) {
    int to = start[place[THREAD].x] + place[THREAD].y;
    listed_x[to] = x[THREAD]; new_v[to] = v[THREAD];
}

__global__ void build_list(const float4* __restrict__ x, const int* __restrict__ start, int* list, int* length, int cells, float reach) {
    int i = THREAD, n = 0;
    float4 p = x[i];
    int cx = cell_of(p.x, cells) + cells, cy = cell_of(p.y, cells) + cells, cz = cell_of(p.z, cells) + cells;
    for (int a = -1; a < 2; a++) for (int b = -1; b < 2; b++) for (int d = -1; d < 2; d++) {
        int c = ((cx + a) % cells * cells + (cy + b) % cells) * cells + (cz + d) % cells;
        for (int j = start[c], end = start[c + 1]; j < end; j++)
            if (square(apart(p, x[j])) < reach * reach && j != i) { if (n == MOST_NEIGHBOURS) __trap(); list[n++ * ATOMS + i] = j; }
    }
    length[i] = n;
}

__global__ void leapfrog(const float4* __restrict__ x, float4* next_x, float4* v, const float4* __restrict__ listed_x,
                         const int* __restrict__ list, const int* __restrict__ length, float skin, int* stale) {
    int i = THREAD, n = length[i];
    float4 p = x[i], u = v[i];
    float3 f = {};
#pragma unroll 4
    for (int k = 0; k < n; k++) {
        float3 d = apart(p, x[list[k * ATOMS + i]]);
        float r2 = square(d), s2 = __fdividef(1, r2), s6 = s2 * s2 * s2, s = r2 < CUTOFF * CUTOFF ? s2 * s6 * (48 * s6 - 24) : 0;
        f.x += s * d.x; f.y += s * d.y; f.z += s * d.z;
    }
    u.x += DT * f.x; u.y += DT * f.y; u.z += DT * f.z;
    p.x += DT * u.x; p.y += DT * u.y; p.z += DT * u.z;
    u.w = square({u.x, u.y, u.z});
    v[i] = u; next_x[i] = p;
    if (square(apart(p, listed_x[i])) > skin * skin / 4) *stale = 1;
}

void lennard_jones() {
    float4 *x = device_array<float4>(ATOMS), *next_x = device_array<float4>(ATOMS), *listed_x = device_array<float4>(ATOMS);
    float4 *v = device_array<float4>(ATOMS), *next_v = device_array<float4>(ATOMS);
    int *list = device_array<int>(MOST_NEIGHBOURS * ATOMS), *length = device_array<int>(ATOMS), *start = device_array<int>(ATOMS), *stale;
    int2* place = device_array<int2>(ATOMS);
    size_t bytes = 1 << 20;
    char* scratch = device_array<char>(bytes);
    CHECK(cudaMallocHost(&stale, 4));
    for (float skin : {0.3f, 0.5f, 0.7f}) {
        int cells = BOX / (CUTOFF + skin), slots = cells * cells * cells + 1, blocks = ATOMS / 128;
        auto rebuild = [&] {
            cudaMemsetAsync(start, 0, 4 * slots);
            count_cells<<<blocks, 128>>>(x, start, place, cells);
            cub::DeviceScan::ExclusiveSum(scratch, bytes, start, slots);
            reorder<<<blocks, 128>>>(x, v, listed_x, next_v, start, place);
            std::swap(v, next_v);
            cudaMemcpyAsync(x, listed_x, 16 * ATOMS, cudaMemcpyDeviceToDevice);
            build_list<<<blocks, 128>>>(x, start, list, length, cells, CUTOFF + skin);
            *stale = 0;
        };
        make_crystal<<<blocks, 128>>>(x, v);
        *stale = 1;
        float ms = median_ms(3, [&] {
            for (int step = 0; step < 500; step++) {
                if (*stale) rebuild();
                leapfrog<<<blocks, 128>>>(x, next_x, v, listed_x, list, length, skin, stale);
                std::swap(x, next_x);
                cudaDeviceSynchronize();
            }
        });
        std::vector<float4> host(ATOMS); double twice_kinetic = 0;
        CHECK(cudaMemcpy(host.data(), v, 16 * ATOMS, cudaMemcpyDeviceToHost));
        for (float4 u : host) twice_kinetic += u.w;
        printf("lennard-jones n=%d skin %.1f: tuned %.0f M atom-steps/s, list build %.2f ms, temperature %.3f\n",
               ATOMS, skin, 500e-3 * ATOMS / ms, median_ms(5, rebuild), twice_kinetic / 3 / ATOMS);
    }
}

// ---- escape time
template <bool LEAVE> __global__ void escape(int* counts, int side) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y, count = 0;
    float a = -2 + column * 3.f / side, b = -1 + row * 2.f / side, x = 0, y = 0;
    bool inside = true;
    for (int i = 0; i < 255 && (inside || !LEAVE); i++) {
        if (inside) { float t = x * x - y * y + a; y = 2 * x * y + b; x = t; }
        inside = inside && (LEAVE ? x * x + y * y <= 4 : sqrtf(x * x + y * y) <= 2);
        count += inside;
    }
    counts[row * side + column] = count;
}

void mandelbrot() {
    int side = 8192, *counts = device_array<int>(side * side);
    float plain = median_ms(5, [&] { escape<false><<<dim3(side / 256, side), 256>>>(counts, side); });
    float tuned = median_ms(5, [&] { escape<true><<<dim3(side / 8, side / 16), dim3(8, 16)>>>(counts, side); });
    printf("mandelbrot: plain %.2f ms, tuned %.2f ms, mean count %.4f\n", plain, tuned, total(counts, side * side) / side / side);
    cudaFree(counts);
}

int main(int count, char** names) {
    auto wanted = [&](std::string name) { return count == 1 || std::find(names + 1, names + count, name) != names + count; };
    if (wanted("lennard-jones")) lennard_jones();
    if (UNITS != 64) return 0;
    if (wanted("ceilings")) ceilings();
    if (wanted("gravity")) gravity();
    if (wanted("deposit")) deposit();
    if (wanted("projection")) projection();
    if (wanted("mandelbrot")) mandelbrot();
}
