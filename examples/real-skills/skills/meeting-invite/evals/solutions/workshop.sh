#!/bin/sh
cat >invite.md <<END
# Planning workshop

When: Wednesday at 09:00
Where: Alder
END
