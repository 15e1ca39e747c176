fn main() {
    corpuscle_build::compile_kernels()
}
