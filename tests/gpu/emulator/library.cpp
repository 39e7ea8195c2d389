#include "kernels/cuda/library.cu"
