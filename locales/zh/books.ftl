json-has-too-many-values = JSON 中的值超过了 { $max } 个
import-op-id-empty = `opId` 为空
import-place-line = 第 { $number } 行
import-place-entry = 第 { $number } 条
note-op-dismissed = 这个任务不会再运行任何东西：{ $why }。
import-too-many-ops = 文件中的任务超过了 { $max } 个，因此没有导入任何内容。请分批导入
import-too-many-broken-records = 无法读取的记录超过了 { $max } 条，因此没有导入任何内容。这是 DSHana 的 ops.jsonl 或 ops.json 吗？最先出错的是{ $place }：{ $why }
changes-forgotten = 它的会话已被清除
