package plan

var StandInIdle = &standInIdle
