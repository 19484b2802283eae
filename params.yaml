source: demo
profile: pilot
