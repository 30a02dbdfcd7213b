// specialise TILE [HOST:PORT] < scale.spv > out.spv
#include <foldry/client.h>

#include <iostream>
#include <sstream>

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "usage: specialise TILE [HOST:PORT] < scale.spv > out.spv\n";
    return 2;
  }
  std::ostringstream module;
  module << std::cin.rdbuf();
  foldry::v1::Job job;
  job.set_source(module.str());
  (*job.mutable_options()->mutable_spec())["0"] = argv[1];

  foldry::client::Options options;
  if (argc > 2) options.remote.server = argv[2];
  const auto result = foldry::client::Client(options).Run(job);
  if (!result.ok()) {
    std::cerr << result.status().message() << "\n";
    return 1;
  }
  std::cout << result->artifact();
}
