# The twin of chains.py. Methods of one object have no class in their names.

SECONDS = Float(ARGV[0])
TURNS = Integer(ARGV[1])
CHAINS = Object.new

%w[a b].each do |chain|
  49.times { CHAINS.instance_eval "def #{chain}#{_1} = #{chain}#{_1 + 1}", __FILE__, __LINE__ }
  CHAINS.instance_eval "def #{chain}49; i = 0; i += 1 while i < TURNS; end", __FILE__, __LINE__
end

def CHAINS.alternate
  100.times do
    a0
    b0
  end
end

puts
$stdout.flush
CHAINS.alternate while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < SECONDS
