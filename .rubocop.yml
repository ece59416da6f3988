# For the Ruby programs that tests profile, whose odd shapes are their point: faults and layout only.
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
