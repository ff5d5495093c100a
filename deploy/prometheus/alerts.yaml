# Alert rules for portals that are scraped as the job "berth". docs/operations.md says what to do about each.
# Every portal has the same figures for the site, so those rules take them once, with max.
groups:
  - name: berth-portal
    rules:
      - alert: BerthDown
        expr: absent(up{job="berth"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No portal can be scraped.}
      - alert: BerthPortalDown
        expr: up{job="berth"} == 0 and on (job) up{job="berth"} == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The portal {{ $labels.instance }} cannot be scraped."}
      - alert: BerthDatabaseAway
        expr: berth_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The portal {{ $labels.instance }} cannot read its database."}
      - alert: BerthRequestsFail
        expr: |
          sum by (job) (rate(berth_http_request_duration_seconds_count{status=~"5..", route!="/readyz"}[5m]))
            / sum by (job) (rate(berth_http_request_duration_seconds_count{route!="/readyz"}[5m])) > 0.02
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "{{ $value | humanizePercentage }} of requests fail, or are shed."}
      - alert: BerthRequestsSlow
        expr: histogram_quantile(0.95, sum by (job, le) (rate(berth_http_request_duration_seconds_bucket[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: One request in twenty takes over a second.}
      - alert: BerthCertificateExpires
        expr: berth_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The certificate of {{ $labels.instance }} has less than a week left."}

  - name: berth-site
    rules:
      - alert: BerthSweepStalled
        expr: max by (job, sweep) (berth_sweep_stalled) == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The sweep {{ $labels.sweep }} has not succeeded for several rounds."}
      - alert: BerthJobsBehind
        expr: max by (job, queue) (berth_job_queue_behind) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Jobs wait in the queue {{ $labels.queue }}."}
      - alert: BerthMessagesFail
        expr: max by (job) (berth_failing_channels) > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "Messages to {{ $value }} channels fail."}
      - alert: BerthNodesSilent
        expr: max by (job) (berth_nodes{state="silent"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} nodes do not report."}
      - alert: BerthFleetSilent
        expr: max by (job) (berth_nodes{state="silent"}) > max by (job) (berth_nodes{state="reporting"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Most nodes do not report, and nothing new starts on them."}
      - alert: BerthGPUsFailed
        expr: max by (job, pool) (berth_gpus{state="failed"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} GPUs of {{ $labels.pool }} have failed."}
      - alert: BerthQueueOld
        expr: max by (job, pool) (berth_queued_oldest_age_seconds) > 3 * 86400
        for: 1h
        labels: {severity: info}
        annotations: {summary: "A booking that waits for {{ $labels.pool }} is over three days old."}
