# One thread blocks for ever. The other prints a line, then naps until its input ends.

def for_ever
  Queue.new.pop
end

def napping
  sleep 0.005
end

Thread.new { for_ever }
puts
$stdout.flush
napping until IO.select([$stdin], nil, nil, 0)
