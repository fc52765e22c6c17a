# An example of three replicas. It has not been run on Kubernetes. See docs/install.md.
# Before you apply it, set the image, and create the Secret "skillcenter" with the key "secret".

# Replicas find each other here. None is ready until they have, so it lists those that are not.
apiVersion: v1
kind: Service
metadata:
  name: skillcenter-peers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: skillcenter}
  ports:
    - {name: raft, port: 8126}
    - {name: gossip, port: 8127}
    - {name: gossip-udp, port: 8127, protocol: UDP}
---
# Clients start here.
apiVersion: v1
kind: Service
metadata:
  name: skillcenter
spec:
  selector: {app.kubernetes.io/name: skillcenter}
  ports:
    - {name: http, port: 8125}
    - {name: mqtt, port: 1883}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: skillcenter
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: skillcenter}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: skillcenter
spec:
  replicas: 3
  serviceName: skillcenter-peers
  # Started in order, the first would wait for ever for a majority.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: skillcenter}
  # Lets a replica settle before an update stops the next.
  minReadySeconds: 10
  template:
    metadata:
      labels: {app.kubernetes.io/name: skillcenter}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: skillcenter}
      containers:
        - name: skillcenter
          image: skillcenter:local # the image that you built from the Dockerfile
          args: [serve]
          env:
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: SC_ID
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: SC_ADVERTISE
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: SC_ADVERTISE_HTTP, value: "http://$(SC_ID).skillcenter-peers.$(NAMESPACE).svc:8125"}
            - {name: SC_ADVERTISE_MQTT, value: "mqtt://$(SC_ID).skillcenter-peers.$(NAMESPACE).svc:1883"}
            - {name: SC_PUBLIC_ADDR, value: "http://skillcenter.$(NAMESPACE).svc:8125"}
            - {name: SC_HTTP, value: "0.0.0.0:8125"}
            - {name: SC_MQTT, value: "0.0.0.0:1883"}
            - {name: SC_RAFT, value: "0.0.0.0:8126"}
            - {name: SC_GOSSIP, value: "0.0.0.0:8127"}
            - {name: SC_JOIN, value: "skillcenter-peers:8127"}
            - {name: SC_BOOTSTRAP_EXPECT, value: "3"}
            - {name: SC_DATA_DIR, value: /var/lib/skillcenter/data}
            - {name: SC_SECRET_FILE, value: /var/lib/skillcenter/secret/secret}
            - {name: SC_LOG_FORMAT, value: json}
          ports:
            - {name: http, containerPort: 8125}
            - {name: mqtt, containerPort: 1883}
            - {name: raft, containerPort: 8126}
            - {name: gossip, containerPort: 8127}
            - {name: gossip-udp, containerPort: 8127, protocol: UDP}
          # A replica answers once it has loaded its snapshot.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          # Not /ready: a restart does not bring back a lost majority.
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/skillcenter/data}
            - {name: secret, mountPath: /var/lib/skillcenter/secret, readOnly: true}
      volumes:
        - name: secret
          secret: {secretName: skillcenter, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
