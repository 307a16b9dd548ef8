package s3

var SilenceLimit = &silenceLimit
