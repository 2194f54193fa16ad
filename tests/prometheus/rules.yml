# For `promtool test rules`: the shipped rules on made-up series, in steps of five minutes.
rule_files: [../../packaging/prometheus/causald.rules.yml]
evaluation_interval: 5m
tests:
  - name: the fleet's list goes by CPU time, counts an open load by what it saves, and drops a dead host
    interval: 5m
    input_series:
      - {series: 'causald_gain_ratio{instance="a", watch="shop", location="parse"}', values: 0.25}
      - {series: 'causald_gain_ratio{instance="b", watch="shop", location="parse"}', values: 0.125}
      - {series: 'causald_gain_ratio{instance="dead", watch="shop", location="parse"}', values: 0.5}
      - {series: 'causald_cpu_saved_ratio{instance="a", watch="shop", location="parse"}', values: 0.5}
      - {series: 'causald_open_load{instance="a", watch="shop"}', values: 0}
      - {series: 'causald_target_cpus{instance="a", watch="shop"}', values: 4}
      - {series: 'causald_target_cpus{instance="b", watch="shop"}', values: 4}
      - {series: 'causald_target_cpus{instance="dead", watch="shop"}', values: 64}
      - {series: 'causald_last_round_timestamp_seconds{instance="dead", watch="shop"}', values: -90000}
      - {series: 'causald_gain_ratio{instance="a", watch="all", workload="api@*.service", target="api@1.service", progress="x", location="log"}', values: 0}
      - {series: 'causald_gain_ratio{instance="a", watch="all", workload="api@*.service", target="api@1.service", progress="y", location="log"}', values: 0.125}
      - {series: 'causald_cpu_saved_ratio{instance="a", watch="all", workload="api@*.service", target="api@1.service", progress="x", location="log"}', values: 0.25}
      - {series: 'causald_open_load{instance="a", watch="all", workload="api@*.service", target="api@1.service", progress="x"}', values: 1}
      - {series: 'causald_target_cpus{instance="a", watch="all", workload="api@*.service", target="api@1.service"}', values: 2}
      - {series: 'causald_gain_ratio{instance="a", watch="all", workload="api@*.service", target="api@2.service", location="log"}', values: 0.25}
      - {series: 'causald_target_cpus{instance="a", watch="all", workload="api@*.service", target="api@2.service"}', values: 1}
    promql_expr_test:
      - expr: fleet:causald_worth:cpus
        exp_samples:
          - {labels: 'fleet:causald_worth:cpus{watch="shop", location="parse"}', value: 1.5}
          - {labels: 'fleet:causald_worth:cpus{watch="all", workload="api@*.service", location="log"}', value: 0.75}
      - expr: fleet:causald_worth:ratio{watch="shop"}
        exp_samples:
          - {labels: 'fleet:causald_worth:ratio{watch="shop", location="parse"}', value: 0.1875}

  - name: a release at four hours, on a new host, makes one location grow and another appear
    interval: 5m
    input_series:
      - {series: 'causald_target_build_info{instance="a", watch="shop", build="old"}', values: 1x47 stale}
      - {series: 'causald_target_build_info{instance="b", watch="shop", build="new"}', values: _x48 1x48}
      - {series: 'causald_gain_ratio{instance="a", watch="shop", location="same"}', values: 0.2x47 stale}
      - {series: 'causald_gain_ratio{instance="b", watch="shop", location="same"}', values: _x48 0.25x48}
      - {series: 'causald_gain_ratio{instance="a", watch="shop", location="grown"}', values: 0.02x47 stale}
      - {series: 'causald_gain_ratio{instance="b", watch="shop", location="grown"}', values: _x48 0.125x48}
      - {series: 'causald_gain_ratio{instance="b", watch="shop", location="added"}', values: _x48 0.25x48}
      - {series: 'causald_gain_ratio{instance="b", watch="shop", location="small"}', values: _x48 0.01x48}
      # No release here, and nothing to compare with there.
      - {series: 'causald_target_build_info{instance="a", watch="steady", build="one"}', values: 1x96}
      - {series: 'causald_gain_ratio{instance="a", watch="steady", location="load"}', values: 0.01x47 0.3x48}
      - {series: 'causald_target_build_info{instance="a", watch="fresh", build="one"}', values: _x48 1x48}
      - {series: 'causald_gain_ratio{instance="a", watch="fresh", location="first"}', values: _x48 0.3x48}
      - {series: 'causald_bad_watch_files{instance="a"}', values: 0x47 1x48}
    alert_rule_test:
      - {alertname: CausaldNewBottleneck, eval_time: 3h50m, exp_alerts: []}
      - alertname: CausaldNewBottleneck
        eval_time: 4h45m
        exp_alerts:
          - exp_labels: {severity: warning, watch: shop, location: added}
            exp_annotations:
              summary: A new build of shop has a new bottleneck
              description: Halving added would now bring 25%, over twice what it did before the release.
          - exp_labels: {severity: warning, watch: shop, location: grown}
            exp_annotations:
              summary: A new build of shop has a new bottleneck
              description: Halving grown would now bring 12.5%, over twice what it did before the release.
      - {alertname: CausaldNewBottleneck, eval_time: 7h, exp_alerts: []}
      - {alertname: CausaldWatchFailing, eval_time: 3h, exp_alerts: []}
      - alertname: CausaldWatchFailing
        eval_time: 6h
        exp_alerts:
          - exp_labels: {severity: info, instance: a}
            exp_annotations:
              summary: A watch on a gives no forecasts
              description: "`causalctl watch list` on that host tells why."

  - name: a release replaces the pods, and moves code that has no name
    interval: 5m
    input_series:
      - {series: 'causald_target_build_info{watch="w", workload="prod/shop-*", target="prod/shop-0", build="old"}', values: 1x47 stale}
      - {series: 'causald_target_build_info{watch="w", workload="prod/shop-*", target="prod/shop-1", build="new"}', values: _x48 1x48}
      - {series: 'causald_gain_ratio{watch="w", workload="prod/shop-*", target="prod/shop-0", location="grown"}', values: 0.02x47 stale}
      - {series: 'causald_gain_ratio{watch="w", workload="prod/shop-*", target="prod/shop-1", location="grown"}', values: _x48 0.25x48}
      - {series: 'causald_gain_ratio{watch="w", workload="prod/shop-*", target="prod/shop-1", location="shop+0x13c0f0"}', values: _x48 0.25x48}
      - {series: 'causald_gain_ratio{watch="w", workload="prod/shop-*", target="prod/shop-1", location="shop.c:12"}', values: _x48 0.25x48}
    alert_rule_test:
      - alertname: CausaldNewBottleneck
        eval_time: 4h45m
        exp_alerts:
          - exp_labels: {severity: warning, watch: w, workload: prod/shop-*, location: grown}
            exp_annotations:
              summary: A new build of prod/shop-* has a new bottleneck
              description: Halving grown would now bring 25%, over twice what it did before the release.

  - name: a daemon has been dead for a day, and one name is misspelt
    interval: 5m
    input_series:
      - {series: 'causald_last_round_timestamp_seconds{instance="dead", watch="shop"}', values: -90000x24}
      - {series: 'causald_last_round_timestamp_seconds{instance="a", watch="shop"}', values: 0x24}
      - {series: 'causald_watch_targets{instance="a", watch="shop"}', values: 1x24}
      - {series: 'causald_watch_targets{instance="b", watch="shop"}', values: 0x24}
      - {series: 'causald_watch_targets{instance="a", watch="shpo"}', values: 0x24}
    alert_rule_test:
      - alertname: CausaldWatchFailing
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: info, instance: dead, watch: shop}
            exp_annotations:
              summary: A watch on dead gives no forecasts
              description: "`causalctl watch list` on that host tells why."
      - alertname: CausaldWatchFindsNothing
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: info, watch: shpo}
            exp_annotations: {summary: Nothing that the watch shpo names is running}

  - name: one host stays near its capacity, one only has a burst, and one's round is old
    interval: 5m
    input_series:
      - {series: 'causald_headroom_ratio{instance="full", watch="shop"}', values: 0.5x2 0.125x12 0.25x6}
      - {series: 'causald_headroom_ratio{instance="burst", watch="shop"}', values: 0.5x6 0x3 0.5x12}
      - {series: 'causald_headroom_ratio{instance="old", watch="shop"}', values: 0x24}
      - {series: 'causald_last_round_timestamp_seconds{instance="full", watch="shop"}', values: 0+300x24}
      - {series: 'causald_last_round_timestamp_seconds{instance="old", watch="shop"}', values: -7000x24}
    alert_rule_test:
      - {alertname: CausaldLittleHeadroom, eval_time: 30m, exp_alerts: []}
      - alertname: CausaldLittleHeadroom
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, instance: full, watch: shop}
            exp_annotations:
              summary: shop on full is near its capacity
              description: >-
                Only 12.5% of its capacity is unused. causald_capacity_limit_info names what saturates first, and
                causald_gain_ratio what would raise it.
      - {alertname: CausaldLittleHeadroom, eval_time: 90m, exp_alerts: []}
