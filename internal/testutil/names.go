package testutil

// EscapingNames would leave the directory that they were joined to, or name that directory.
var EscapingNames = []string{
	"", ".", "..", "../outside", "../../outside", "x/../../../outside", "/outside", "a/b",
	`..\outside`, `C:\outside`, "x\x00", "\xff/",
}

// AwkwardText ends a string, a name or a statement wherever it is not quoted.
const AwkwardText = "a'b\"c`d\\'; --/*$$?\n%s$1"
