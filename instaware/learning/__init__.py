"""From stored runs to forecasts. numpy is imported only once a forecast is asked for."""
