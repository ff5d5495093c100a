# An agent on each node with GPUs. Set the image and BERTH_URL, and make the Secret: see docs/operations.md.
apiVersion: v1
kind: Namespace
metadata:
  name: berth-agent
  labels:
    # For hostPID and hostPath.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: berth-agent, namespace: berth-agent}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: berth-agent}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {app.kubernetes.io/name: berth-agent}
    spec:
      # The driver leaves out processes of other PID namespaces.
      hostPID: true
      # For the host's network rates. The agent listens on no port.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      # This class and this label are those of NVIDIA's GPU Operator.
      runtimeClassName: nvidia
      nodeSelector: {nvidia.com/gpu.present: "true"}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: agent
          image: registry.example.org/berth-agent:v0.1.0
          args: [run, --node=$(NODE_NAME)]
          env:
            - {name: BERTH_URL, value: "https://berth.example.org"}
            - {name: BERTH_LOG_FORMAT, value: json}
            - name: BERTH_JOIN_TOKEN
              valueFrom:
                secretKeyRef: {name: berth-agent, key: BERTH_JOIN_TOKEN}
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            # It sees every GPU, and takes none as a request for nvidia.com/gpu would.
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            # Both, to read which program another user's process runs. --enforce needs KILL too.
            appArmorProfile: {type: Unconfined}
            capabilities: {drop: [ALL], add: [SYS_PTRACE]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/berth-agent}
            - {name: users, mountPath: /etc/passwd, readOnly: true}
      volumes:
        - name: state
          hostPath: {path: /var/lib/berth-agent, type: DirectoryOrCreate}
        - name: users
          hostPath: {path: /etc/passwd, type: File}
