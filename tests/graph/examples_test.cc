// The examples compute what they say, in every way that they can be run.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "tests/graph/agreement.h"
#include "tests/support/process.h"
#include "tests/support/vulkan.h"

namespace foldry::graph {
namespace {

Program Example(const std::string& name) {
  return MustParse(test::ReadFile("examples/" + name + ".kg").value());
}

std::vector<float> Ramp(size_t count) {
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7 % 23) - 9;
  return values;
}

BufferArgument Matrix(const std::vector<float>& values, uint32_t rows, uint32_t columns) {
  return Dense(test::ToBytes(values), {columns, rows});
}

void ExpectFloats(const std::string& bytes, const std::vector<float>& expected) {
  EXPECT_THAT(test::FromBytes<float>(bytes),
              testing::Pointwise(testing::FloatNear(1e-5), expected));
}

TEST(Examples, Blur) {
  constexpr int kWidth = 13, kHeight = 10;
  const std::vector<float> image = Ramp(kWidth * kHeight);
  std::vector<float> transposed(image.size());
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      for (int i = 0; i < 9; ++i) {
        transposed[x * kHeight + y] += image[std::clamp(y + i / 3 - 1, 0, kHeight - 1) * kWidth +
                                             std::clamp(x + i % 3 - 1, 0, kWidth - 1)] /
                                       9;
      }
    }
  }
  BufferArgument dst = Matrix(std::vector<float>(image.size()), kHeight, kWidth);
  dst.fields[{Field::kStride, 0}] = kHeight;
  dst.fields[{Field::kStride, 1}] = 1;
  const Arguments arguments{{Matrix(image, kHeight, kWidth), dst}};
  Program program = Example("blur");
  ExpectFloats(ExpectAgreement(program, arguments, {.tolerance = 1e-6}).at(1), transposed);
  for (size_t i = 0; i < 2; ++i) program.buffers[i].bound = arguments.buffers[i].fields;
  ExpectFloats(ExpectAgreement(program, arguments, {.tolerance = 1e-6}).at(1), transposed);
}

TEST(Examples, MatrixProduct) {
  constexpr int kM = 9, kN = 17, kK = 11;
  const std::vector<float> a = Ramp(kM * kK), b = Ramp(kK * kN);
  std::vector<float> c(kM * kN);
  const Arguments arguments{{Matrix(a, kM, kK), Matrix(b, kK, kN), Matrix(c, kM, kN)},
                            {kK, kM, kN}};
  for (int i = 0; i < kM * kN; ++i) {
    for (int k = 0; k < kK; ++k) c[i] += a[i / kN * kK + k] * b[k * kN + i % kN];
  }
  ExpectFloats(ExpectAgreement(Example("matmul"), arguments).at(2), c);
}

TEST(Examples, Histogram) {
  std::string bytes;
  std::vector<uint32_t> counts(256);
  for (uint32_t i = 0; i < 2500; ++i) {
    bytes += static_cast<char>(i * i % 251);
    ++counts[i * i % 251];
  }
  const Arguments arguments{{Dense(bytes, {2500}), Dense(std::string(1024, 'x'), {256})}};
  EXPECT_EQ(test::FromBytes<uint32_t>(ExpectAgreement(Example("histogram"), arguments).at(1)),
            counts);
}

TEST(Examples, Normalize) {
  constexpr int kRows = 3, kColumns = 70;
  const std::vector<float> x = Ramp(kRows * kColumns);
  std::vector<float> y(x.size()), squares(kRows);
  const Arguments arguments{{Matrix(x, kRows, kColumns), Dense(test::ToBytes(squares), {kRows}),
                             Matrix(y, kRows, kColumns)},
                            {kColumns, kRows}};
  for (size_t i = 0; i < x.size(); ++i) squares[i / kColumns] += x[i] * x[i];
  for (size_t i = 0; i < x.size(); ++i) y[i] = x[i] / std::sqrt(squares[i / kColumns]);
  ExpectFloats(ExpectAgreement(Example("normalize"), arguments, {.tolerance = 1e-6}).at(2), y);
}

}  // namespace
}  // namespace foldry::graph
