"""The benchmark. It runs methods on suites, and stores, ranks and reports their results."""
