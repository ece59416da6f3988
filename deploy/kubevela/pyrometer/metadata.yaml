name: pyrometer
version: 0.1.0
description: A continuous profiler. It installs the server, and a trait that points a workload at it.
tags: [observability, profiling]
