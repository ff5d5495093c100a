package wire

import "time"

// LoginRequest asks for a personal token, which a person then approves in a browser.
type LoginRequest struct {
	Name string `json:"name" example:"rita@gpu-07" doc:"What the token will be called."`
}

// Login is a request for a personal token that waits for approval.
type Login struct {
	URL       string    `json:"url" doc:"Where the person types the code."`
	Code      string    `json:"code" example:"KQ7D-M2XA"`
	Secret    string    `json:"secret" doc:"Collects the token. Show it to nobody."`
	ExpiresAt time.Time `json:"expires_at"`
}

// LoginPoll asks whether a login has been approved.
type LoginPoll struct {
	Secret string `json:"secret"`
}

// LoginAnswer says how a login stands. One that is denied or has expired is a 401.
type LoginAnswer struct {
	Token *PersonalToken `json:"token,omitempty" doc:"Absent while nobody has answered. It is given once."`
}

// PersonalToken acts as a person.
type PersonalToken struct {
	ID        string     `json:"id"`
	Name      string     `json:"name"`
	Scope     string     `json:"scope" enum:"read,book,full"`
	CreatedAt time.Time  `json:"created_at"`
	ExpiresAt *time.Time `json:"expires_at"`
	LapsesAt  time.Time  `json:"lapses_at" doc:"Put off by every sign-in."`
	UsedAt    *time.Time `json:"used_at" doc:"To within five minutes."`
	Token     string     `json:"token,omitempty" doc:"Shown once."`
}

// Me is whom a token acts as.
type Me struct {
	Name     string    `json:"name"`
	Kind     string    `json:"kind" enum:"person,service_account,bootstrap"`
	Admin    bool      `json:"admin"`
	Teams    []string  `json:"teams" nullable:"false" doc:"Their own, the default first."`
	Timezone string    `json:"timezone" doc:"Their own, or else the organisation's."`
	Now      time.Time `json:"now" doc:"By the portal's clock."`
}

// Result says how a booking's command ended.
type Result struct {
	Outcome  string `json:"outcome" enum:"completed,failed,interrupted,stopped" doc:"Interrupted: it lost its GPUs before it was done. Stopped: its owner ended it."`
	ExitCode *int   `json:"exit_code,omitempty" doc:"From 0 to 255; 128 plus the number of a signal that ended it."`
}

// Over reports whether the booking will never hold GPUs again.
func (b Booking) Over() bool {
	return b.State == "ended" || b.State == "cancelled" || b.State == "rejected"
}

// Active reports whether the booking holds its GPUs now.
func (b Booking) Active() bool { return b.State == "active" }
