causald(8)

# NAME

causald - the daemon of the causal profiler

# SYNOPSIS

*causald* [*--socket* _PATH_] [*--state-dir* _DIR_] [_OPTION_...]

# DESCRIPTION

*causald* runs the experiments that *causalctl*(1) asks for, and keeps their
profiles. It needs root, and Linux 6.1 or later with BTF. In a pid namespace it
sees only that namespace's processes. Without a job or a watch, nothing is
attached, and only systemd's watchdog wakes it.

Root may profile any process but the host's PID 1, kernel threads and causald itself. A
member of the group *causal* may profile what it could *ptrace*(2), and sees
only its own experiments. That group is privileged: an experiment takes CPU time
from other processes on the target's CPUs.

All probes and brakes end with the daemon, however it ends.

# OPTIONS

*--socket* _PATH_
	Listen here, unless systemd passes a socket.

*--state-dir* _DIR_
	Keep profiles here. The service needs a drop-in with *ReadWritePaths=* for it.

*--group* _GROUP_
	Admit this group, by name or number, in place of *causal*. The socket unit
	needs a drop-in with *SocketGroup=* to match.

*--max-slowdown* _PCT_
	The most that any experiment may slow its target over ten seconds.
	Experiments then start ten seconds apart.

*--max-stored* _COUNT_
	The most experiments kept for each user; 1000 by default.

*--watch-dir* _DIR_
	Read watch files here, in place of _/etc/causald/watch.d_.

*--metrics-dir* _DIR_
	Write _causald.prom_ here, for node_exporter's textfile collector. The
	service writes it to _/run/causald_.

*--metrics-group* _GROUP_
	The name or number of the group that may read that file besides root. By
	default the first that exists of node_exporter, node-exporter and prometheus.

*--watch-max-size* _SIZE_, *--watch-max-age* _TIME_
	Delete the oldest rounds of the watches beyond these; 1G and 7d by default.

*--version*, *--help*
	Print the version, or the options.

# WATCHES

A file _/etc/causald/watch.d/NAME.conf_ has the daemon forecast its targets in
rounds, one at a time. No target is ever held.

```
[Watch]
Unit=redis-server
```

*systemctl reload causald*, or SIGHUP, reads the files again. A bad one is
named in the journal with its line, and the others go on. *causalctl watch list*
shows their state, and *causalctl report --unit* _NAME_ what they found.

*Unit=*, *Cgroup=*, *Comm=*
	Names or globs, apart by spaces. Each match is a target of its own.

*Container=*, *Pod=*
	The same for containers and Kubernetes pods, as in _prod/shop-\*_.

*Busiest=*_COUNT_
	Only so many of them, by CPU time. Alone, of all services and scopes.

*Progress=*, *Latency=*, *Scope=*, *ExcludeThread=*, *Mode=*, *Endpoints=*
	As the options of *causalctl*(1).

*Budget=*_PCT_%
	What rounds may cost on average; 0.5% unless *Every=* is given.

*Every=*_TIME_
	The time from one round of a target to its next, up to 12h. With *Budget=*
	too, the longer pause holds.

*Duration=*_TIME_
	The length of a round; 10s, or half of a shorter *Every=* but at least 2s.

# FILES

_/run/causald/io.causald_
	The socket.

_/run/causald/brakes.lock_
	Held by the one experiment or *causalctl gpu events* that runs on the host.

_/var/lib/causald_
	The state folder.

_/etc/causald/watch.d_
	The watch files. While there is one, the service runs from boot.

_/run/causald/causald.prom_
	The service's metrics.

_/etc/default/causald_
	Read by the service, if present. *CAUSALD_OPTIONS* holds its options.
	Restart the service after a change.

# DEBUGINFOD

The service has no network. To let it fetch debug files, run *systemctl edit
causald* and add:

```
[Service]
Environment=DEBUGINFOD_URLS=URL
PrivateNetwork=no
IPAddressDeny=
RestrictAddressFamilies=AF_INET AF_INET6
```

# SEE ALSO

*causalctl*(1), and _operating.md_ in _/usr/share/doc/causald_ for costs, limits
and faults.
