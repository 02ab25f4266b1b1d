kind: ConfigMap
metadata: {name: aws-auth}
data:
  mapRoles: |
    - rolearn: x
      username: no
