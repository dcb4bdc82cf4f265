# @package curriculum
dataset_temperature: 0.5
