/* All of causald's BPF programs, as one object. Each header holds one job. */
#include "bpf/calls.h"
#include "bpf/gpu.h"
#include "bpf/lifecycle.h"
#include "bpf/progress.h"
#include "bpf/record.h"
#include "bpf/sampler.h"
#include "bpf/sched.h"
#include "bpf/sockets.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
