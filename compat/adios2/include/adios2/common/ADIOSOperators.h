/* The names of operators, of their parameters and of some values, as adios2::ops has them. */
#pragma once

namespace adios2 {
namespace ops {

constexpr char LosslessBlosc[] = "blosc", LosslessBZIP2[] = "bzip2", LosslessPNG[] = "png";
constexpr char LossyMGARD[] = "mgard", LossySZ[] = "sz", LossyZFP[] = "zfp";

// clang-format off
#define SW_WORD(word) constexpr char word[] = #word;
#define SW_VALUE(key, word) constexpr char key##_##word[] = #word;
#define SW_ONE_TO_NINE(key) \
    SW_VALUE(key, 1) SW_VALUE(key, 2) SW_VALUE(key, 3) SW_VALUE(key, 4) SW_VALUE(key, 5) \
    SW_VALUE(key, 6) SW_VALUE(key, 7) SW_VALUE(key, 8) SW_VALUE(key, 9)
#define SW_COLOR(word) constexpr char color_type_##word[] = "PNG_COLOR_TYPE_" #word;

namespace blosc {
namespace key {
SW_WORD(blocksize) SW_WORD(clevel) SW_WORD(compressor) SW_WORD(doshuffle) SW_WORD(nthreads)
SW_WORD(threshold)
}
namespace value {
SW_VALUE(clevel, 0) SW_ONE_TO_NINE(clevel)
SW_VALUE(compressor, blosclz) SW_VALUE(compressor, lz4) SW_VALUE(compressor, lz4hc)
SW_VALUE(compressor, snappy) SW_VALUE(compressor, zlib) SW_VALUE(compressor, zstd)
constexpr char doshuffle_bitshuffle[] = "BLOSC_BITSHUFFLE";
constexpr char doshuffle_noshuffle[] = "BLOSC_NOSHUFFLE";
constexpr char doshuffle_shuffle[] = "BLOSC_SHUFFLE";
}
}

namespace bzip2 {
namespace key { SW_WORD(blockSize100k) }
namespace value { SW_ONE_TO_NINE(blockSize100k) }
}

namespace png {
namespace key { SW_WORD(bit_depth) SW_WORD(color_type) SW_WORD(compression_level) }
namespace value {
SW_ONE_TO_NINE(bit_depth) SW_ONE_TO_NINE(compression_level)
SW_COLOR(GA) SW_COLOR(GRAY) SW_COLOR(GRAY_ALPHA) SW_COLOR(PALETTE)
SW_COLOR(RGB) SW_COLOR(RGB_ALPHA) SW_COLOR(RGBA)
}
}

namespace mgard {
namespace key { SW_WORD(accuracy) SW_WORD(mode) SW_WORD(s) SW_WORD(tolerance) }
}

namespace sz {
namespace key { SW_WORD(accuracy) }
}

namespace zfp {
namespace key { SW_WORD(accuracy) SW_WORD(backend) SW_WORD(precision) SW_WORD(rate) }
namespace value { SW_VALUE(backend, omp) SW_VALUE(backend, serial) }
}

#undef SW_WORD
#undef SW_VALUE
#undef SW_ONE_TO_NINE
#undef SW_COLOR
// clang-format on

} // namespace ops
} // namespace adios2
