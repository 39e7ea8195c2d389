# Runs /work/isoprobe.yml in shards, a pod each, into /work/shards/. A pod that is replaced resumes its shard.
# It needs a ReadWriteMany claim `isoprobe` that holds the suite, a secret `isoprobe-signing-key` with key.pem,
# and the routes' keys in a secret `isoprobe-keys`, with ISOPROBE_ALLOW_HOSTS if one goes to a host of your own.
apiVersion: batch/v1
kind: Job
metadata:
  name: isoprobe-shards
spec:
  completionMode: Indexed
  completions: 4 # as SHARDS below
  parallelism: 4
  backoffLimit: 8
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      # A mistake in the suite or the flags, which another try does not mend.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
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
          envFrom:
            - secretRef: {name: isoprobe-keys, optional: true}
          env:
            - {name: SHARDS, value: "4"}
            - {name: ISOPROBE_SIGNING_KEY, value: /signing/key.pem}
            - {name: VANTAGE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          command:
            - /bin/sh
            - -ec
            - |
              if [ -e shards/run.isoprobe ]; then
                echo "error: shards/ holds a run that is merged already. Move it away." >&2
                exit 2
              fi
              number=$((JOB_COMPLETION_INDEX + 1))
              run=shards/shard-$number.isoprobe
              if [ -e "$run" ]; then way=--resume; else way=--out; fi
              exec isoprobe eval --eval-fallbacks --shard "$number/$SHARDS" "$way" "$run" --vantage "$VANTAGE"
