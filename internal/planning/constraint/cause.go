package constraint

// Cause is what kept a booking waiting.
type Cause string

// The causes.
const (
	Quota       Cause = "quota"
	Shape       Cause = "shape"
	HeldIdle    Cause = "held_idle"
	CUDA        Cause = "cuda"
	Failed      Cause = "failed"
	Starved     Cause = "starved"
	Maintenance Cause = "maintenance"
	Approval    Cause = "approval"
	Rules       Cause = "rules"
	Choice      Cause = "choice"
	TooFewGPUs  Cause = "too_few_gpus"
)

// causes are in the order that settles a tie, which buying never wins.
var causes = []Cause{Quota, Shape, HeldIdle, CUDA, Failed, Starved, Maintenance, Approval, Rules, Choice, TooFewGPUs}

// Words describe a cause to people.
type Words struct {
	Label, Meaning string
	// Remedy is empty if there is nothing to mend.
	Remedy string
}

var words = map[Cause]Words{
	Quota:       {"Quota", "GPUs were free, and a quota, cap or borrow limit said no", "Raise quotas or borrow limits"},
	Shape:       {"Shape", "Enough were free, but not together, or not on the nodes asked for", "Pack closer or loosen requests"},
	HeldIdle:    {"GPUs held idle", "Others held enough GPUs without using them", "Reclaim idle GPUs"},
	CUDA:        {"Driver or CUDA version", "There was room only on nodes whose driver is too old", "Upgrade the old drivers"},
	Failed:      {"Failed hardware", "It would have fitted but for failed GPUs or silent nodes", "Repair the failed hardware"},
	Starved:     {"GPUs starved of input", "Others held enough GPUs that waited for storage, network or CPU", "Feed the starved GPUs faster"},
	Maintenance: {"Maintenance", "Enough GPUs were cordoned or in a window", "Shorten maintenance"},
	Approval:    {"Approval", "It waited for a lead or an admin", "Answer requests sooner"},
	Rules:       {"Other rules", "A borrower’s notice, a ban, or the limit on waiting promises", "Review the booking rules"},
	Choice:      {"Owner’s choice", "Nothing was short; its owner did not want an earlier start", ""},
	TooFewGPUs:  {"Too few GPUs", "The pool was at work or promised, and nothing else would have made room", "Buy or rent GPUs"},
}

// Words describes c.
func (c Cause) Words() Words { return words[c] }
