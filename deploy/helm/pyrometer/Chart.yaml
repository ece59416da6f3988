apiVersion: v2
name: pyrometer
description: A continuous profiler, with its server and its eBPF agent
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
