version: "2"
overrides:
  go:
    overrides:
      - {db_type: timestamptz, go_type: time.Time}
      - {db_type: timestamptz, nullable: true, go_type: {import: time, type: Time, pointer: true}}
      - {db_type: date, go_type: time.Time}
      - {db_type: date, nullable: true, go_type: {import: time, type: Time, pointer: true}}
      - {db_type: pg_catalog.int4, go_type: int}
      - {db_type: pg_catalog.int4, nullable: true, go_type: {type: int, pointer: true}}
      - {db_type: pg_catalog.numeric, go_type: github.com/shopspring/decimal.Decimal}
      - {db_type: pg_catalog.numeric, nullable: true, go_type: {import: github.com/shopspring/decimal, type: Decimal, pointer: true}}
      - {column: nodes.labels, go_type: github.com/berth-gpu/berth/internal/core/planner.Labels}
      - {column: pools.match_labels, go_type: github.com/berth-gpu/berth/internal/core/planner.Labels}
    rename:
      sm_activity: SMActivity
      iowait_percent: IOWaitPercent
      cpu_percent: CPUPercent
      colleague_ids: ColleagueIDs
      pid: PID
      calendar_uid: CalendarUID
      class_ids: ClassIDs
      nvlink_group: NVLinkGroup
      gpus: GPUs
      gpus_over: GPUsOver
      max_gpus: MaxGPUs
      url: URL
      gpu_ids: GPUIDs
      team_ids: TeamIDs
      pool_ids: PoolIDs
      node_ids: NodeIDs
      booking_ids: BookingIDs
      gpu_uuids: GPUUUIDs
      memory_mib: MemoryMiB
      memory_used_mib: MemoryUsedMiB
sql:
  - engine: postgresql
    schema: ../migrations
    queries: auditdb
    gen:
      go: &go
        out: auditdb
        sql_package: pgx/v5
        emit_pointers_for_null_types: true
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 3
        initialisms: [id, gpu, uuid, oidc, cuda]
  - {engine: postgresql, schema: ../migrations, queries: orgdb, gen: {go: {<<: *go, out: orgdb}}}
  - {engine: postgresql, schema: ../migrations, queries: authdb, gen: {go: {<<: *go, out: authdb}}}
  - {engine: postgresql, schema: ../migrations, queries: peopledb, gen: {go: {<<: *go, out: peopledb}}}
  - {engine: postgresql, schema: ../migrations, queries: fleetdb, gen: {go: {<<: *go, out: fleetdb}}}
  - {engine: postgresql, schema: ../migrations, queries: elasticdb, gen: {go: {<<: *go, out: elasticdb}}}
  - {engine: postgresql, schema: ../migrations, queries: policydb, gen: {go: {<<: *go, out: policydb}}}
  - {engine: postgresql, schema: ../migrations, queries: pricingdb, gen: {go: {<<: *go, out: pricingdb}}}
  - {engine: postgresql, schema: ../migrations, queries: usagedb, gen: {go: {<<: *go, out: usagedb}}}
  - {engine: postgresql, schema: ../migrations, queries: ledgerdb, gen: {go: {<<: *go, out: ledgerdb}}}
  - {engine: postgresql, schema: ../migrations, queries: scheduledb, gen: {go: {<<: *go, out: scheduledb}}}
  - {engine: postgresql, schema: ../migrations, queries: bookingdb, gen: {go: {<<: *go, out: bookingdb}}}
  - {engine: postgresql, schema: ../migrations, queries: approvaldb, gen: {go: {<<: *go, out: approvaldb}}}
  - {engine: postgresql, schema: ../migrations, queries: checkindb, gen: {go: {<<: *go, out: checkindb}}}
  - {engine: postgresql, schema: ../migrations, queries: spandb, gen: {go: {<<: *go, out: spandb}}}
  - {engine: postgresql, schema: ../migrations, queries: chargebackdb, gen: {go: {<<: *go, out: chargebackdb}}}
  - {engine: postgresql, schema: ../migrations, queries: insightdb, gen: {go: {<<: *go, out: insightdb}}}
  - {engine: postgresql, schema: ../migrations, queries: outputdb, gen: {go: {<<: *go, out: outputdb}}}
  - {engine: postgresql, schema: ../migrations, queries: experimentdb, gen: {go: {<<: *go, out: experimentdb}}}
  - {engine: postgresql, schema: ../migrations, queries: leveldb, gen: {go: {<<: *go, out: leveldb}}}
  - {engine: postgresql, schema: ../migrations, queries: constraintdb, gen: {go: {<<: *go, out: constraintdb}}}
  - {engine: postgresql, schema: ../migrations, queries: evidencedb, gen: {go: {<<: *go, out: evidencedb}}}
  - {engine: postgresql, schema: ../migrations, queries: custodydb, gen: {go: {<<: *go, out: custodydb}}}
  - {engine: postgresql, schema: ../migrations, queries: askdb, gen: {go: {<<: *go, out: askdb}}}
  - {engine: postgresql, schema: ../migrations, queries: searchdb, gen: {go: {<<: *go, out: searchdb}}}
  - {engine: postgresql, schema: ../migrations, queries: opsdb, gen: {go: {<<: *go, out: opsdb}}}
  - {engine: postgresql, schema: ../migrations, queries: notifydb, gen: {go: {<<: *go, out: notifydb}}}
  - {engine: postgresql, schema: ../migrations, queries: findingdb, gen: {go: {<<: *go, out: findingdb}}}
  - {engine: postgresql, schema: ../migrations, queries: whatifdb, gen: {go: {<<: *go, out: whatifdb}}}
  - {engine: postgresql, schema: ../migrations, queries: budgetdb, gen: {go: {<<: *go, out: budgetdb}}}
  - {engine: postgresql, schema: ../migrations, queries: capacitydb, gen: {go: {<<: *go, out: capacitydb}}}
  - {engine: postgresql, schema: ../migrations, queries: historydb, gen: {go: {<<: *go, out: historydb}}}
  - {engine: postgresql, schema: ../migrations, queries: timelinedb, gen: {go: {<<: *go, out: timelinedb}}}
  - {engine: postgresql, schema: ../migrations, queries: efficiencydb, gen: {go: {<<: *go, out: efficiencydb}}}
  - {engine: postgresql, schema: ../migrations, queries: answerdb, gen: {go: {<<: *go, out: answerdb}}}
