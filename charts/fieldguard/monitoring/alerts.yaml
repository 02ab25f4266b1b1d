# Prometheus rules. docs/guides/runbooks.md has a runbook for each, under the alert's name.
groups:
  - name: fieldguard
    rules:
      - alert: FieldguardNotReached
        # The second half finds a cluster whose guards are gone, in a Prometheus that holds many clusters.
        expr: |
          max by (cluster) (fieldguard_canary_reached) == 0
          or (0 * max by (cluster) (max_over_time(fieldguard_build_info[1d])) unless max by (cluster) (fieldguard_build_info))
          or 0 * absent(max_over_time(fieldguard_build_info[1d]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The API server is not reaching fieldguard, so writes pass unchecked.
      - alert: FieldguardCertificateExpiring
        # Renewal is due with a third of the life left. The start is backdated, so the threshold is lower still.
        expr: |
          min by (cluster, certificate) (
            (fieldguard_certificate_expiry_timestamp_seconds - time())
            / (fieldguard_certificate_expiry_timestamp_seconds - fieldguard_certificate_start_timestamp_seconds)
          ) < 0.15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.certificate }} certificate is near expiry and has not been renewed.
      - alert: FieldguardPolicyReloadFailed
        expr: min by (cluster) (fieldguard_policy_valid) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The policy file is bad. The last good one is in use, and a restarted pod will not start.
      - alert: FieldguardLedgerStale
        expr: max by (cluster) (fieldguard_ledger_stale) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The ledger is not being kept up to date or stored.
      - alert: FieldguardAwsUnreadable
        # Each replica reads for itself, and any of them may get the next review.
        expr: max by (cluster) (fieldguard_aws_stale) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The EKS API cannot be read in full, so aws-auth is checked without some of its data.
      - alert: FieldguardDriftPresent
        expr: max by (cluster, addon) (fieldguard_drift_fields{severity="violation"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The next update of {{ $labels.addon }} will fail on a manual edit, or undo it.
      - alert: FieldguardAwsAuthBroken
        expr: max by (cluster) (fieldguard_aws_auth_problems{severity="violation"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: aws-auth has a mapping that is dropped, misread or given a reserved name.
      - alert: FieldguardNodeMappingRemoved
        expr: max by (cluster) (increase(fieldguard_node_mappings_removed_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A node mapping left aws-auth. Nodes that use its role can no longer join.
      - alert: FieldguardUnlocked
        # The counter finds an unlock that ended between two scrapes.
        expr: |
          max by (cluster) (fieldguard_unlocked_objects) > 0
          or sum by (cluster) (increase(fieldguard_overrides_total{kind="unlock",action="set"}[10m])) > 0
        labels: {severity: info}
        annotations:
          summary: Someone has unlocked an object, so its violations are only warnings.
      - alert: FieldguardWritesDenied
        expr: sum by (cluster, rule) (increase(fieldguard_findings_total{action="denied",dry_run="false"}[10m])) > 0
        labels: {severity: info}
        annotations:
          summary: fieldguard has refused a write under the rule {{ $labels.rule }}.
