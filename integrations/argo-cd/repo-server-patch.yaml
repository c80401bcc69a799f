apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
      - name: krmkit
        # No image is published. Push your own, and name it under `images:` in your kustomization.
        image: localhost/krmkit/pipeline:local
        command: [/var/run/argocd/argocd-cmp-server]
        env:
        - name: KRMKIT_SOPS_POLICY
          value: /etc/krmkit/policy/sops-policy.yaml
        # "true" lets repositories have charts rendered, and fetched.
        - name: KRMKIT_ENABLE_HELM
          value: "false"
        securityContext:
          runAsNonRoot: true
          runAsUser: 999
          readOnlyRootFilesystem: true
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - name: var-files
          mountPath: /var/run/argocd
        - name: plugins
          mountPath: /home/argocd/cmp-server/plugins
        - name: krmkit-plugin
          mountPath: /home/argocd/cmp-server/config/plugin.yaml
          subPath: plugin.yaml
        - name: krmkit-policy
          mountPath: /etc/krmkit/policy
          readOnly: true
        - name: krmkit-keys
          mountPath: /etc/krmkit/keys
          readOnly: true
        # Not the repo-server's own /tmp, which holds every repository's clone.
        - name: krmkit-tmp
          mountPath: /tmp
      volumes:
      - name: krmkit-plugin
        configMap:
          name: krmkit-plugin
      # Only decrypt-sops needs these two, and it refuses to run without the policy.
      - name: krmkit-policy
        configMap:
          name: krmkit-policy
          optional: true
      - name: krmkit-keys
        secret:
          secretName: krmkit-keys
          optional: true
      - name: krmkit-tmp
        emptyDir: {}
