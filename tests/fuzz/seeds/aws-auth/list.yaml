- &a
  rolearn: arn:aws:iam::111122223333:role/a
  username: "system:node:{{SessionName}}"
  groups: [system:nodes, !!str b]
- <<: *a
  userarn: >-
    arn:aws:sts::111122223333:assumed-role/b/c
- sso: {accountID: '111122223333', permissionSetName: A}
