# Times are in seconds, angles in degrees.
_target_: mbrl.control.pitch.Pitch
runs: 100  # in each of the two experiments
duration: 120.0
dt: 0.02
training_time: 20.0  # excited, and not scored
jump_time: 50.0
jump_range: [1.4, 4.2]  # times the nominal dynamic pressure
start_range: [6.0, 8.0]  # angle of attack, pitch rate
amplitude: 5.0
frequency: 0.2
excitation: 1.0
action_limit: 15.0
noise: 0.0
rms_limit: 0.5
