# frozen_string_literal: true

system("#{__dir__}/../../native.sh", "#{__dir__}/../lib/pyrometer", "libpyrometer.so") or abort
File.write("Makefile", "all install clean:\n")
