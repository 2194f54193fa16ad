# causald on every node. Set the image, then `kubectl apply -f` this file; see docs/containers.md.
apiVersion: v1
kind: Namespace
metadata:
  name: causald
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: no-traffic
  namespace: causald
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: causald
  namespace: causald
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: causald
  template:
    metadata:
      labels:
        app.kubernetes.io/name: causald
    spec:
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      # Databases and GPU jobs often run on nodes that a taint keeps for them.
      tolerations:
        - operator: Exists
      containers:
        - name: causald
          image: causald:0.1.0
          command: [causald, --metrics-dir, /run/causald]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            # The runtimes' own profiles keep a container from reading other processes.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            capabilities:
              drop: [ALL]
              add:
                - SYS_ADMIN # BPF, perf events and probes
                - SYS_PTRACE # the mappings of other users' processes
                - DAC_READ_SEARCH # their binaries
                - SETUID # parsers run as nobody
                - SETGID
                - KILL # and are ended if they take too long
                - SYS_NICE # brakes; forecasts work without it
          # No limit on CPU time: a throttled worker loses events, and its brakes keep other time than the target's.
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 2Gi}
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            - {name: watches, mountPath: /etc/causald/watch.d, readOnly: true}
            - {name: run, mountPath: /run/causald}
            - {name: state, mountPath: /var/lib/causald}
      volumes:
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        # Only the names of these links are read. The logs that they lead to are not mounted.
        - {name: container-names, hostPath: {path: /var/log/containers, type: Directory}}
        - {name: watches, configMap: {name: watches, optional: true}}
        - {name: run, emptyDir: {medium: Memory}}
        - {name: state, emptyDir: {}}
