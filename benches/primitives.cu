// CUB's scan, radix sort and selection, on the inputs of `corpuscle bench`.
//   nvcc -O3 -std=c++17 -arch=native primitives.cu -o primitives && ./primitives
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <vector>

constexpr int SORTED = 1 << 24, SCANNED = 1 << 26;

void check(cudaError_t error) {
    if (error) { fprintf(stderr, "%s\n", cudaGetErrorString(error)); exit(1); }
}

// The k-th output of SplitMix64 from seed 0.
uint64_t random_bits(uint64_t k) {
    uint64_t z = (k + 1) * 0x9E3779B97F4A7C15ull;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ull;
    z = (z ^ z >> 27) * 0x94D049BB133111EBull;
    return z ^ z >> 31;
}

template <class T> struct DeviceArray {
    T* data;
    explicit DeviceArray(size_t count) { check(cudaMalloc(&data, count * sizeof(T))); }
    template <class F> DeviceArray(size_t count, F element) : DeviceArray(count) {
        std::vector<T> host(count);
        for (size_t k = 0; k < count; k++) host[k] = element(k);
        check(cudaMemcpy(data, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }
    DeviceArray(const DeviceArray&) = delete;
    ~DeviceArray() { cudaFree(data); }
};

// `call(scratch, bytes)` follows CUB's rule: without scratch, it only says how much it needs.
template <class F> void report(const char* name, F call) {
    size_t bytes = 0;
    check(call(nullptr, bytes));
    DeviceArray<char> scratch(bytes);
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    check(call(scratch.data, bytes));
    std::vector<float> times(51);
    for (float& ms : times) {
        check(cudaEventRecord(start));
        check(call(scratch.data, bytes));
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&ms, start, end));
    }
    std::sort(times.begin(), times.end());
    printf("%s: tuned %.4f ms\n", name, times[times.size() / 2]);
}

template <class Sum> void scan(const char* name) {
    DeviceArray<uint32_t> values(SCANNED, [](size_t k) { return random_bits(k) >> 56; });
    DeviceArray<Sum> sums(SCANNED);
    report(name, [&](void* scratch, size_t& bytes) {
        return cub::DeviceScan::ExclusiveScan(scratch, bytes, values.data, sums.data, cuda::std::plus<Sum>(), Sum(0), SCANNED);
    });
}

// CUB may leave its result in other arrays, and is given its indices for free.
template <class Key, class F> void sort(const char* name, int bits, F key) {
    DeviceArray<Key> keys(SORTED, key), sorted_keys(SORTED);
    DeviceArray<uint32_t> values(SORTED, [](size_t k) { return k; }), sorted_values(SORTED);
    report(name, [&](void* scratch, size_t& bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.data, sorted_keys.data, values.data, sorted_values.data, SORTED, 0, bits);
    });
}

void compact() {
    DeviceArray<uint32_t> flags(SCANNED, [](size_t k) { return random_bits(k) >> 63; }), indices(SCANNED), count(1);
    report("compact", [&](void* scratch, size_t& bytes) {
        return cub::DeviceSelect::Flagged(scratch, bytes, thrust::counting_iterator<uint32_t>(0), flags.data, indices.data, count.data, SCANNED);
    });
}

int main() {
    scan<uint32_t>("scan/u32");
    scan<uint64_t>("scan/u64");
    sort<uint32_t>("sort/u32", 32, random_bits);
    sort<uint64_t>("sort/u64", 64, random_bits);
    sort<uint32_t>("sort/skewed", 24, [](size_t k) { uint64_t z = random_bits(k); return z >> 40 >> (z & 15); });
    compact();
}
