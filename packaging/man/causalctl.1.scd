causalctl(1)

# NAME

causalctl - find the code whose speedup would make a program faster

# SYNOPSIS

*causalctl run* _OPTION_... *--* _COMMAND_...++
*causalctl experiment start* _TARGET_... _OPTION_... [*--wait*]++
*causalctl experiment* *list* | *status* _ID_ | *stop* _ID_ | *remove* _ID_...++
*causalctl report* _ID_|_FILE_... [*--endpoint* _NAME_] [*--format* _FORMAT_] [*-o* _FILE_]++
*causalctl report* _ROUNDS_ [*--format* _FORMAT_] [*-o* _FILE_]++
*causalctl watch* *list* | *save* _ROUNDS_ [*-o* _FILE_]++
*causalctl whatif* _ID_|_FILE_... [*--faster* _LOCATION_=_PCT_]... [*--cpus* _N_] [*--load* _FACTOR_] [*--threads* _GLOB_=_N_]...++
*causalctl plan* _ID_|_FILE_... [*--goal* _PCT_ | *--p99* _TIME_] [*--endpoint* _NAME_] [*--load* _FACTOR_] [*--speedup* _PCT_]++
*causalctl why* _ID_|_FILE_... _LOCATION_ [*--format* _FORMAT_] [*-o* _FILE_]++
*causalctl diff* _BEFORE_ _AFTER_++
*causalctl top* [_TARGET_...]++
*causalctl points* _TARGET_...++
*causalctl doctor*++
*causalctl gpu* *events* _TARGET_... | *objects* _FILE_|_TARGET_... | *disasm* _FILE_

# DESCRIPTION

*causalctl* asks *causald*(8) what would happen to a program's throughput or
latency if one function, line or GPU kernel were faster. A forecast answers
by replaying a recording, and holds nothing. Trials check it: whenever that code
runs, the rest of the target is held for a part of that time, so the target is
slower during them. Each verb takes *--help*, and each listing
*--format json*.

*run*
	Launch a command, profile it, and print the report to standard error.

*experiment start*
	Profile running processes, and print the experiment's id. With *--wait*,
	also print the report. Ctrl-C ends it early and keeps what it has.

*experiment list*, *status*, *stop*, *remove*
	Manage the experiments that the daemon keeps.

*report*
	Rank the locations of one or more profiles, causald's or Coz's. _FORMAT_ is
	text, json, html, coz, pprof, otlp or folded. *--all* lists every row,
	*--mix-builds* pools different builds, and *--source-dir* _DIR_ says where
	the HTML report finds the source. For a service it starts with each
	endpoint's latency and the capacity; *--endpoint* _NAME_ gives one endpoint's
	ranking and its slowest requests.

*watch list*, *watch save*
	List the watches of *causald*(8), or save a watched target's rounds as one
	profile. _ROUNDS_, also for *report*, is *--unit* _NAME_, *--cgroup* _PATH_,
	*--comm* _NAME_ or *--watch* _NAME_, and optionally *--since* _TIME_, *--build*
	_ID_ (the newest by default) and *--rounds* _COUNT_ (48). They need root.

*whatif*
	Forecast the gain of several changes together, from a saved recording. It
	needs no root, no daemon and no target. For a service, *--load* _FACTOR_
	multiplies the rate of requests, and *--threads* _GLOB_=_N_ gives each pool of
	that name so many threads or workers.

*plan*
	Likewise, find the fewest changes that bring a gain of *--goal* percent, 10 by
	default, or a *--p99* such as 200ms. A change makes a location *--speedup*
	percent faster, 50 by default, or gives a pool more threads. *--endpoint*
	_NAME_ or *--progress* _POINT_ chooses whose gain counts. *--load* _FACTOR_
	asks at that load or, alone, for room for it.

*why*
	Likewise, show why a location gains what it does: a sentence, and a short
	timeline of the threads with the path that limits progress. *--progress*
	_POINT_ chooses whose path. For a service it shows a request, of *--endpoint*
	_NAME_. With *--format json*, or an *-o* that ends in
	.json, it writes a trace that Perfetto opens.

*diff*
	Say what has changed, whether a prediction came true, and where the
	bottleneck is now. For a service, compare its capacity and each endpoint, at
	the same load. If a side has several profiles, put *vs* between the sides.
	*--changed* _LOCATION_ names what was made faster. With
	*--fail-if-worse* _PCT_, the exit status is 3 if something surely takes that
	much longer.

*top*
	Survey the host or a target without holding it, and suggest an experiment.

*points*
	List the progress points that a target offers, with their rates.

*doctor*
	Show what works on this host, and each remedy.

*gpu*
	Follow GPU events, or list and disassemble code objects.

# TARGETS

*--pid* _PID_
	A process with its descendants.

*--comm* _NAME_
	All processes of this name.

*--unit* _NAME_, *--cgroup* _PATH_
	A systemd unit, or a cgroup.

*--container* _NAME_|_ID_
	A container of Docker, Podman, containerd or Kubernetes. The first four
	digits of its id are enough if no other has them.

*--pod* [_NAMESPACE_/]_NAME_|_UID_
	A Kubernetes pod on this node, or a Podman pod by its id.

# OPTIONS

A _POINT_ is _FUNCTION_, _FILE_:_LINE_, *usdt:*_PROVIDER_:_NAME_ or
*syscall:*_NAME_. A _LOCATION_ is _FUNCTION_, _FILE_:_LINE_, *tree:*_FUNCTION_
(with all that it calls), *wait:*_FUNCTION_ (the waits entered from within it),
*process:*_PROGRAM_ (all that its processes do; a space and a _FILE_ may follow) or
*gpu:*_KERNEL_.

*--method* *auto*|*forecast*|*trials*
	By default, a forecast and then trials of its best, unless the target is a running server. A forecast alone never
	holds the target.

*--progress* _POINT_
	Count useful work here. The default is the program's marks from causal.h or
	coz.h. Without any, a forecast takes the work as a whole.

*--latency* _BEGIN_,_END_
	Time requests between two points.

*--end-to-end*
	For *run*: repeat the command, and use its run time.

*--with* _PID_
	Hold this process too, but never try its code: a load generator.

*--mode* *function*|*line*
	What a location is.

*--only* _LOCATION_
	Try just these.

*--scope* _GLOB_
	Binaries whose code may be tried, or a language such as Python, or its source files. By default, the
	executables, or the own code of an application in such a language.

*--include-source*, *--exclude-source*, *--include-function*, *--exclude-function* _GLOB_
	Choose candidates by source path or function.

*--exclude-thread* _GLOB_
	Neither sample nor hold threads of this name.

*--speedups* _LIST_
	Percentages to try, such as 20,50.

*--duration* _TIME_
	60s by default, or 10s for a forecast alone. *run* lasts until the command exits, or else ends it with
	SIGTERM after this time.

*--endpoints* named|plain
	By default, endpoints are named from the first bytes of requests. With *plain*, no byte of any message is read.

*--until-sure*
	End as soon as the best location is certain.

*--max-slowdown* _PCT_
	Bound what the target loses over any ten seconds.

*--gpu-debug*
	Also sample the waves of AMD GPUs through amd-dbgapi, which traces the target.

*-o*, *--output* _FILE_
	Save the profile, which *report* reads.

# DEBUGGERS

A breakpoint on a probed address would kill the target, so a process gets no
probe while it is traced. When a debugger attaches, the probes are taken out and
trials wait for it to detach. A breakpoint that is set before they are out can
still do harm; to be sure, stop the experiment first.

# ENVIRONMENT

*CAUSAL_METHOD*
	The default of *--method*.

*CAUSAL_SOCKET*
	The daemon's socket. When no daemon listens, root gets a private one for
	*run*, *top*, *points*, *doctor* and *experiment start --wait*.

# EXIT STATUS

0 when done, 1 after a failure, 2 for wrong usage. *run* passes on a failing
command's status.

# EXAMPLE

```
causalctl points --unit redis-server
causalctl experiment start --unit redis-server \\
    --progress processCommand --duration 30s --wait
```

# SEE ALSO

*causald*(8), and the pages in _/usr/share/doc/causald_.
