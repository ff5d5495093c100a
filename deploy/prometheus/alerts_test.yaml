# promtool test rules deploy/prometheus/alerts_test.yaml
rule_files: [alerts.yaml]

tests:
  - name: a healthy site, with one portal restarting, raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="berth", instance="a"}', values: 1x120}
      - {series: 'up{job="berth", instance="b"}', values: 1x57 0 0 0 1x60}
      - {series: 'berth_database_up{job="berth"}', values: 1x120}
      - {series: 'berth_http_request_duration_seconds_count{job="berth", route="/", status="200"}', values: 0+100x120}
      - {series: 'berth_http_request_duration_seconds_count{job="berth", route="/", status="503"}', values: 0+1x120}
      - {series: 'berth_http_request_duration_seconds_count{job="berth", route="/readyz", status="503"}', values: 0+50x120}
      - {series: 'berth_http_request_duration_seconds_bucket{job="berth", le="1"}', values: 0+99x120}
      - {series: 'berth_http_request_duration_seconds_bucket{job="berth", le="10"}', values: 0+100x120}
      - {series: 'berth_http_request_duration_seconds_bucket{job="berth", le="+Inf"}', values: 0+100x120}
      - {series: 'berth_tls_certificate_expiry_timestamp_seconds{job="berth"}', values: 2592000x120}
      - {series: 'berth_sweep_stalled{job="berth", sweep="plans"}', values: 0x120}
      - {series: 'berth_job_queue_behind{job="berth", queue="default"}', values: 0x120}
      - {series: 'berth_failing_channels{job="berth"}', values: 0x120}
      - {series: 'berth_nodes{job="berth", state="silent"}', values: 0x120}
      - {series: 'berth_nodes{job="berth", state="reporting"}', values: 9x120}
      - {series: 'berth_gpus{job="berth", pool="h100", state="failed"}', values: 0x120}
      - {series: 'berth_gpus{job="berth", pool="h100", state="free"}', values: 8x120}
      - {series: 'berth_queued_oldest_age_seconds{job="berth", pool="h100"}', values: 0+60x120}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[2h])', eval_time: 2h, exp_samples: []}

  - name: with no portal left, one alert says so
    interval: 1m
    input_series:
      - {series: 'up{job="berth", instance="a"}', values: 0x10}
    alert_rule_test:
      - {alertname: BerthPortalDown, eval_time: 10m, exp_alerts: []}
      - alertname: BerthDown
        eval_time: 10m
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: {summary: No portal can be scraped.}}]

  - name: each trouble raises its alert, once for two portals
    interval: 1m
    input_series:
      - {series: 'up{job="berth", instance="a"}', values: 1x120}
      - {series: 'up{job="berth", instance="b"}', values: 1x120}
      - {series: 'up{job="berth", instance="c"}', values: 0x120}
      - {series: 'berth_database_up{job="berth", instance="a"}', values: 0x120}
      - {series: 'berth_http_request_duration_seconds_count{job="berth", route="/", status="200"}', values: 0+90x120}
      - {series: 'berth_http_request_duration_seconds_count{job="berth", route="/", status="503"}', values: 0+10x120}
      - {series: 'berth_http_request_duration_seconds_bucket{job="berth", le="1"}', values: 0+50x120}
      - {series: 'berth_http_request_duration_seconds_bucket{job="berth", le="10"}', values: 0+100x120}
      - {series: 'berth_http_request_duration_seconds_bucket{job="berth", le="+Inf"}', values: 0+100x120}
      - {series: 'berth_tls_certificate_expiry_timestamp_seconds{job="berth", instance="a"}', values: 86400x120}
      - {series: 'berth_sweep_stalled{job="berth", instance="a", sweep="plans"}', values: 1x120}
      - {series: 'berth_sweep_stalled{job="berth", instance="b", sweep="plans"}', values: 1x120}
      - {series: 'berth_job_queue_behind{job="berth", queue="default"}', values: 1x120}
      - {series: 'berth_failing_channels{job="berth"}', values: 2x120}
      - {series: 'berth_nodes{job="berth", instance="a", state="silent"}', values: 6x120}
      - {series: 'berth_nodes{job="berth", instance="b", state="silent"}', values: 6x120}
      - {series: 'berth_nodes{job="berth", instance="a", state="reporting"}', values: 3x120}
      - {series: 'berth_gpus{job="berth", pool="h100", state="failed"}', values: 2x120}
      - {series: 'berth_queued_oldest_age_seconds{job="berth", pool="h100"}', values: 300000+60x120}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="BerthPortalDown"}', value: 1}
          - {labels: '{alertname="BerthDatabaseAway"}', value: 1}
          - {labels: '{alertname="BerthRequestsFail"}', value: 1}
          - {labels: '{alertname="BerthRequestsSlow"}', value: 1}
          - {labels: '{alertname="BerthCertificateExpires"}', value: 1}
          - {labels: '{alertname="BerthSweepStalled"}', value: 1}
          - {labels: '{alertname="BerthJobsBehind"}', value: 1}
          - {labels: '{alertname="BerthMessagesFail"}', value: 1}
          - {labels: '{alertname="BerthNodesSilent"}', value: 1}
          - {labels: '{alertname="BerthFleetSilent"}', value: 1}
          - {labels: '{alertname="BerthGPUsFailed"}', value: 1}
          - {labels: '{alertname="BerthQueueOld"}', value: 1}
