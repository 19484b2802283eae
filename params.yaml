revision: baseline
source: demo
profile: pilot
