mode: enforce
rules: {shared-field: disabled}
addons: {coredns: {mode: audit}}
ignore: [{kind: DaemonSet, paths: ['.spec.env[name="A*"]'], keys: [Name], expires: 2027-01-31}]
exemptions:
  - {groups: [sre], rules: [owned-field], expires: "2027-01-31T00:00:00Z"}
owners: [{name: argocd, managers: [a], users: ["u*"], namespaces: [p]}]
awsAuth: {authenticationMode: API, keys: {mapUsers: {managers: [m]}}}
unlock: {maxDuration: 24h}
