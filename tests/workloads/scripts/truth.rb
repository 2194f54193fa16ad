# truth.rb run|measure SECONDS: as python/truth.py. `prepare` runs alone, and `audit` beside a wait that outlasts it.
require "socket"
PREPARE, AUDIT, WAIT_S = 400_000, 600_000, 0.035

def prepare(steps)
  total = 0
  total += steps ^ 5 while (steps -= 1) > 0 # mark: prepare
  total
end

class Auditor
  def audit(steps)
    total = 0
    total += steps ^ 5 while (steps -= 1) > 0
    total
  end
end

def serve(link)
  link.write(".") while link.read(1) && sleep(WAIT_S)
end

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

near, far = UNIXSocket.pair
fork { near.close; serve(far) }
variants = [[PREPARE, AUDIT], [PREPARE / 2, AUDIT], [PREPARE, AUDIT / 2]].first(ARGV[0] == "run" ? 1 : 3)
times = [0, 0, 0]
deadline = now + ARGV[1].to_f
Thread.new do
  while now < deadline
    variants.each_with_index do |(prepared, audited), i|
      start = now
      prepare(prepared)
      near.write("?")
      Auditor.new.audit(audited)
      near.read(1)
      times[i] += now - start
    end
  end
end.join
puts times.drop(1).map { |time| "%.1f" % (100 * (1 - time / times[0])) }.join(" ")
