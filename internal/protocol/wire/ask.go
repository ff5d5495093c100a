package wire

// HolderToAsk is a running booking whose release could let a waiting one start sooner.
type HolderToAsk struct {
	Booking Booking `json:"booking"`
	Asked   bool    `json:"asked"`
}

// AskRequest tells a holder that someone waits.
type AskRequest struct {
	HolderID string `json:"holder_id"`
	Note     string `json:"note,omitempty"`
}

// Headroom is how far a booking could be extended now. A hard budget may allow less.
type Headroom struct {
	Duration *string `json:"duration" doc:"The longest total that an edit could give it, at most 30d more than it has. Null if it has no end, or no promise fixes its end."`
	Limit    string  `json:"limit,omitempty" doc:"What stops it there."`
}
