# For Prometheus's rule_files. docs/watching.md explains the metrics, and how to query what is recorded here.
groups:
  - name: causald
    rules:
      # What halving a location is worth to one target, as a share. That is its gain; or, where arrivals set
      # the throughput, the CPU time that it saves. A daemon that has died leaves its file, so old ones go.
      - record: location:causald_worth:ratio
        expr: |
          max without (progress) (
              causald_cpu_saved_ratio and ignoring (location) causald_open_load == 1
            or
              causald_gain_ratio
          )
          unless ignoring (location) time() - causald_last_round_timestamp_seconds > 86400

      # The same in CPUs, so that a share of a large service counts for more than that of a small one.
      - record: location:causald_worth:cpus
        expr: location:causald_worth:ratio * ignoring (location) group_left () causald_target_cpus

      # The fleet's list: sort_desc(fleet:causald_worth:cpus)
      - record: fleet:causald_worth:cpus
        expr: sum by (watch, workload, location) (location:causald_worth:cpus)

      # As a share of the service on all its hosts.
      - record: fleet:causald_worth:ratio
        expr: |
          fleet:causald_worth:cpus
          / ignoring (location) group_left ()
          sum by (watch, workload) (
            causald_target_cpus unless time() - causald_last_round_timestamp_seconds > 86400
          )

      # A build that has come in the last two hours, of a service that was known before. Hosts and pods may
      # have been replaced with it, so only the service is compared. Lines, and functions without a name, are
      # left out: a release moves them, and they would all seem new.
      - alert: CausaldNewBottleneck
        expr: |
          avg by (watch, workload, location) (
            location:causald_worth:ratio{location!~".*([+]0x[0-9a-f]+|:[0-9]+)"}
            and ignoring (location, build) (
              causald_target_build_info
              unless on (watch, workload, build) last_over_time(causald_target_build_info[22h] offset 2h)
            )
          ) > 0.05
          > (
              2 * avg by (watch, workload, location) (avg_over_time(location:causald_worth:ratio[22h] offset 2h))
            or
              0 * avg by (watch, workload, location) (location:causald_worth:ratio)
          )
          and on (watch, workload) last_over_time(causald_target_build_info[22h] offset 2h)
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "A new build of {{ or $labels.workload $labels.watch }} has a new bottleneck"
          description: >-
            Halving {{ $labels.location }} would now bring {{ $value | humanizePercentage }}, over twice
            what it did before the release.

      # Queues grow steeply beyond four fifths of capacity. A round tells of its own time, so it counts for two
      # hours only.
      - alert: CausaldLittleHeadroom
        expr: causald_headroom_ratio < 0.2 unless time() - causald_last_round_timestamp_seconds > 7200
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.target $labels.watch }} on {{ $labels.instance }} is near its capacity"
          description: >-
            Only {{ $value | humanizePercentage }} of its capacity is unused. causald_capacity_limit_info names
            what saturates first, and causald_gain_ratio what would raise it.

      - alert: CausaldWatchFailing
        expr: |
          causald_bad_watch_files > 0
          or causald_target_failures >= 3
          or time() - causald_last_round_timestamp_seconds > 86400
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "A watch on {{ $labels.instance }} gives no forecasts"
          description: "`causalctl watch list` on that host tells why."

      # On no host at all, since a service need not run on every host that has its file.
      - alert: CausaldWatchFindsNothing
        expr: sum by (watch) (causald_watch_targets) == 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "Nothing that the watch {{ $labels.watch }} names is running"
