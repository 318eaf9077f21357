overlay: 1.0.0
info: {title: The Go types behind the schemas, version: "1"}
actions:
  - {target: $.components.schemas.Identity, update: {x-go-type: "custody.Identity"}}
  - {target: $.components.schemas.ConnectionRequest, update: {x-go-type: "custody.ConnectionRequest"}}
  - {target: $.components.schemas.ReplaceTokenRequest, update: {x-go-type: "custody.Credentials"}}
  - {target: $.components.schemas.Connection, update: {x-go-type: "custody.Connection"}}
  - {target: $.components.schemas.ConnectionPage, update: {x-go-type: "custody.Page[custody.Connection]"}}
  - {target: $.components.schemas.EnrolRequest, update: {x-go-type: "custody.EnrolRequest"}}
  - {target: $.components.schemas.EditRequest, update: {x-go-type: "custody.EditRequest"}}
  - {target: $.components.schemas.Number, update: {x-go-type: "custody.Number"}}
  - {target: $.components.schemas.NumberPage, update: {x-go-type: "custody.Page[custody.Number]"}}
  - {target: $.components.schemas.VersionPage, update: {x-go-type: "custody.Page[custody.Version]"}}
  - {target: $.components.schemas.RecordRequest, update: {x-go-type: "custody.RecordRequest"}}
  - {target: $.components.schemas.RevealRequest, update: {x-go-type: "custody.RevealRequest"}}
  - {target: $.components.schemas.VerifyRequest, update: {x-go-type: "custody.VerifyRequest"}}
  - {target: $.components.schemas.Operation, update: {x-go-type: "custody.Operation"}}
  - {target: $.components.schemas.OperationPage, update: {x-go-type: "custody.Page[custody.Operation]"}}
  - {target: $.components.schemas.AuditPage, update: {x-go-type: "custody.Page[audit.Entry]"}}
  - {target: $.components.schemas.RegisterRequest, update: {x-go-type: "custody.RegisterRequest"}}
  - {target: $.components.schemas.DeregisterRequest, update: {x-go-type: "custody.DeregisterRequest"}}
  - {target: $.components.schemas.CodeRequest, update: {x-go-type: "custody.CodeRequest"}}
  - {target: $.components.schemas.CodeEntry, update: {x-go-type: "custody.CodeEntry"}}
  - {target: $.components.schemas.Explanation, update: {x-go-type: "custody.Explanation"}}
  - {target: $.components.schemas.Check, update: {x-go-type: "custody.Check"}}
  - {target: $.components.schemas.CheckPage, update: {x-go-type: "custody.Page[custody.Check]"}}
  - {target: $.components.schemas.Sending, update: {x-go-type: "custody.Sending"}}
  - {target: $.components.schemas.AlertPage, update: {x-go-type: "custody.Page[custody.Alert]"}}
