# Joins what shards.yaml wrote into /work/shards/run.isoprobe. Its log is the report; it fails if the gate does.
apiVersion: batch/v1
kind: Job
metadata:
  name: isoprobe-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: work, persistentVolumeClaim: {claimName: isoprobe}}
        - {name: signing, secret: {secretName: isoprobe-signing-key, defaultMode: 0440}}
      containers:
        - name: isoprobe
          image: isoprobe:0.1.0
          workingDir: /work
          volumeMounts:
            - {name: work, mountPath: /work}
            - {name: signing, mountPath: /signing, readOnly: true}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
          env:
            - {name: ISOPROBE_SIGNING_KEY, value: /signing/key.pem}
          command:
            - /bin/sh
            - -ec
            - exec isoprobe merge shards/shard-*.isoprobe --out shards/run.isoprobe --suite isoprobe.yml
