# An Indexed Job. When it has ended, run `verdikt merge /results/shard-*.jsonl` on the volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: tests
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # One red shard must not stop the others.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: tests
          # Holds verdikt, the project and its tools.
          image: my-project-tests
          command:
            - sh
            - -c
            - verdikt --shard auto --out "events=/results/shard-$JOB_COMPLETION_INDEX.jsonl"
          env:
            # Kubernetes gives a pod its index, but not the number of completions.
            - name: VERDIKT_SHARD_COUNT
              value: "4"
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          persistentVolumeClaim:
            # Its access mode must be ReadWriteMany.
            claimName: test-results
