# Environment Modules' part of undo.sh. It stands in for the site's own MODULES_SITECONFIG, so it reads that first.
if {[file readable $env(SEATRIAL_SITE_SITECONFIG)]} {source $env(SEATRIAL_SITE_SITECONFIG)}
array set ::seatrial_instead [split $env(SEATRIAL_READ_INSTEAD) "\n"]
# The reader has the first name in Modules 5.2, and the second in 5.5.
set seatrial_reader [expr {[llength [info commands readModuleContent]] ? "readModuleContent" : "getModuleContent"}]
rename $seatrial_reader seatrial_readModuleContent
proc $seatrial_reader {path args} {
    if {[info exists ::seatrial_instead($path)]} {set path $::seatrial_instead($path)}
    return [seatrial_readModuleContent $path {*}$args]
}
