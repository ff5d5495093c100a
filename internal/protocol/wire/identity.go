package wire

import "time"

// AccountTerms changes what a service account may do. What is left out stays, or has its default.
type AccountTerms struct {
	OwnerID              string    `json:"owner_id,omitempty" doc:"A person in the team. Default: whoever makes it, or a lead of the team."`
	Scope                string    `json:"scope,omitempty" enum:"read,book,full" doc:"Default: full, which is all that a member may."`
	ExpiresIn            string    `json:"expires_in,omitempty" example:"90d" doc:"From now. Default: 365d."`
	Pools                *[]string `json:"pools,omitempty" doc:"Empty: all that the team may use."`
	Classes              *[]string `json:"classes,omitempty" doc:"Empty: all that the team may use."`
	MaxGPUs              *int      `json:"max_gpus,omitempty" doc:"At once, counting those that it waits for. 0: no cap."`
	MaxGPUHoursPerDay    *int      `json:"max_gpu_hours_per_day,omitempty" doc:"0: no cap."`
	MaxRequestsPerMinute *int      `json:"max_requests_per_minute,omitempty" doc:"0: only the limit on every caller."`
}

// ServiceAccountRequest asks for a service account.
type ServiceAccountRequest struct {
	Name      string   `json:"name"`
	Team      string   `json:"team"`
	UnixUsers []string `json:"unix_users,omitempty" doc:"The names under which its processes run."`
	AccountTerms
}

// ServiceAccount acts as a member of its team.
type ServiceAccount struct {
	ID                   string     `json:"id"`
	Name                 string     `json:"name"`
	Team                 string     `json:"team"`
	OwnerID              *string    `json:"owner_id" doc:"Null while the team has nobody to own it; the admins stand in."`
	Owner                string     `json:"owner"`
	Scope                string     `json:"scope" enum:"read,book,full"`
	UnixUsers            []string   `json:"unix_users" nullable:"false"`
	Pools                []string   `json:"pools" nullable:"false"`
	Classes              []string   `json:"classes" nullable:"false"`
	MaxGPUs              int        `json:"max_gpus"`
	MaxGPUHoursPerDay    int        `json:"max_gpu_hours_per_day"`
	MaxRequestsPerMinute int        `json:"max_requests_per_minute"`
	CreatedAt            time.Time  `json:"created_at"`
	ExpiresAt            time.Time  `json:"expires_at"`
	UsedAt               *time.Time `json:"used_at" doc:"To within five minutes."`
	HasToken             bool       `json:"has_token"`
	Token                string     `json:"token,omitempty" doc:"Shown once."`
}

// TrustRequest lets an issuer's JWTs act as a service account.
type TrustRequest struct {
	Issuer   string            `json:"issuer" doc:"Its name."`
	Audience string            `json:"audience,omitempty" doc:"Default: the portal's URL, then /service-accounts/ and the id."`
	Claims   map[string]string `json:"claims" doc:"All must be exactly so. A slash in a name leads into an object."`
}

// Trust is a TrustRequest that was granted.
type Trust struct {
	ID string `json:"id"`
	TrustRequest
}

// IssuerRequest is all of a trusted issuer but its name.
type IssuerRequest struct {
	Kind        string `json:"kind" enum:"github,kubernetes,other"`
	URL         string `json:"url,omitempty" doc:"Exactly the claim iss. For github, that of github.com by default."`
	Keys        string `json:"keys,omitempty" doc:"A JSON Web Key Set. Without it the keys are found by discovery."`
	MaxLifetime string `json:"max_lifetime,omitempty" example:"10m" doc:"The most from iat to exp. Default: 1h."`
}

// Issuer signs JWTs for workloads.
type Issuer struct {
	Name string `json:"name"`
	IssuerRequest
	ServiceAccounts int `json:"service_accounts" doc:"How many trust it."`
}

// BrowserLogin is a browser that is signed in.
type BrowserLogin struct {
	ID        string     `json:"id"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt time.Time  `json:"expires_at"`
	UsedAt    *time.Time `json:"used_at" doc:"To within five minutes."`
}

// PersonRecord is a person as admins see them.
type PersonRecord struct {
	ID              string     `json:"id"`
	Name            string     `json:"name"`
	Email           string     `json:"email"`
	Admin           bool       `json:"admin" doc:"As of their last request."`
	Teams           []string   `json:"teams" nullable:"false"`
	SignedInAt      *time.Time `json:"signed_in_at"`
	DisabledAt      *time.Time `json:"disabled_at"`
	Tokens          int64      `json:"tokens"`
	Bookings        int64      `json:"bookings" doc:"Those that are not over."`
	ServiceAccounts int64      `json:"service_accounts"`
}

// Departure counts what disabling a person ended, and what it handed over.
type Departure struct {
	Name            string `json:"name"`
	Logins          int64  `json:"logins"`
	Tokens          int64  `json:"tokens"`
	CalendarFeeds   int64  `json:"calendar_feeds"`
	Bookings        int    `json:"bookings"`
	ServiceAccounts int    `json:"service_accounts"`
}
