package wire

import "time"

// Channel is a place that messages go to.
type Channel struct {
	ID       string     `json:"id"`
	Name     string     `json:"name"`
	Kind     string     `json:"kind" enum:"inbox,email,slack,webhook"`
	Person   string     `json:"person,omitempty"`
	Team     string     `json:"team,omitempty"`
	Where    string     `json:"where" doc:"The mailbox, or the webhook's host. A webhook's address is never shown."`
	Topics   []string   `json:"topics"`
	TriedAt  *time.Time `json:"tried_at"`
	Failure  string     `json:"failure,omitempty" doc:"Why the last attempt failed."`
	Retrying bool       `json:"retrying"`
	Secret   string     `json:"secret,omitempty" doc:"Signs a webhook. Shown once."`
}

// ChannelRequest adds a channel.
type ChannelRequest struct {
	Name    string    `json:"name"`
	Kind    string    `json:"kind" enum:"email,slack,webhook"`
	Address string    `json:"address"`
	Topics  *[]string `json:"topics,omitempty" doc:"Without it, those that go by email by default."`
	Shared  bool      `json:"shared,omitempty" doc:"Makes it the organisation's. For admins."`
	Team    string    `json:"team,omitempty" doc:"Makes it that team's. For admins."`
}

// ChannelEdit changes what it names.
type ChannelEdit struct {
	Address string    `json:"address,omitempty"`
	Topics  *[]string `json:"topics,omitempty"`
}

// Topic is some kinds of message, which are chosen together.
type Topic struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	About string `json:"about"`
}

// WebhookHosts are the hosts on which people may have webhooks of their own.
type WebhookHosts struct {
	Hosts []string `json:"hosts"`
}

// CalendarFeed is a private iCalendar address.
type CalendarFeed struct {
	ID        string     `json:"id"`
	Team      string     `json:"team,omitempty"`
	CreatedAt time.Time  `json:"created_at"`
	ReadAt    *time.Time `json:"read_at"`
	URL       string     `json:"url,omitempty" doc:"Shown once."`
}

// CalendarFeedRequest makes a feed.
type CalendarFeedRequest struct {
	Team string `json:"team,omitempty" doc:"Without it, the caller's own bookings."`
}
