# Faults and layout only, as the odd shapes of the programs that tests profile are their point.
AllCops:
  TargetRubyVersion: 3.1
  DisabledByDefault: true
  NewCops: disable
  SuggestExtensions: false

Layout:
  Enabled: true

Layout/LineLength:
  Max: 100

Lint:
  Enabled: true

Lint/UnusedMethodArgument:
  Enabled: false
