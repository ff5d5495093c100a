# The identity provider of docker-compose.yml. For a trial only: its secrets are public.
issuer: http://127.0.0.1:5556/dex

storage:
  type: memory

web:
  http: 0.0.0.0:5556

oauth2:
  skipApprovalScreen: true

staticClients:
  - id: berth
    name: Berth
    secret: berth-trial
    redirectURIs: [http://127.0.0.1:8080/auth/callback]

enablePasswordDB: true

# Both hashes are bcrypt's of berth-trial.
staticPasswords:
  - userID: admin
    email: admin@example.org
    username: Trial Admin
    preferredUsername: admin
    groups: [berth-admins, vision]
    hash: "$2b$10$PSvtIzANcx5MNwt8272jquwr9jMN.Xl5.1b1YGJG.npzk2QD.6qHS"
  - userID: researcher
    email: researcher@example.org
    username: Trial Researcher
    preferredUsername: researcher
    groups: [vision]
    hash: "$2b$10$PSvtIzANcx5MNwt8272jquwr9jMN.Xl5.1b1YGJG.npzk2QD.6qHS"
